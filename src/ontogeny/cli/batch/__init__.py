"""`ontogeny batch`: one settings file over many inputs."""
