"""What a fit leaves behind, and its one reader and writer for JSON and `attrs`."""
