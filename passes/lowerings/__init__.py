"""The lowerings, a folder for each family of ops. Every file here is imported for what it registers."""
