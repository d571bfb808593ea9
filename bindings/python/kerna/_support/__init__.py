"""What the extension and every layer above it share. Nothing here is public."""
