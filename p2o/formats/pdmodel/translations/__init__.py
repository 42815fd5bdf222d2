"""Legacy ops that the generated table is not enough for, a file for each family."""
