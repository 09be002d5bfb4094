"""Site readers: pages that are better read through their site's API or raw files."""
