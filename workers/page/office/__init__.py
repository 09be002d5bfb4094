"""Office files and e-books. anydoc converts them; these modules add what it leaves out."""
