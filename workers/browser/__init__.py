"""The `playwright` worker: renders pages in a Chromium on this machine. See docs/browser.md."""
