"""What every layer uses: diagnostics, output files and child processes."""
