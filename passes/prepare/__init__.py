"""Gets an imported program ready for conversion: mutation becomes values."""
