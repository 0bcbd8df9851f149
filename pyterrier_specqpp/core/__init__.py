"""What every layer needs: errors, text, caches, storage and frames."""
