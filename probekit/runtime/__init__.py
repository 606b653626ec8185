"""What any command needs: errors, limits, files, memory, progress and devices."""
