"""Writing a first study file from what the input files hold."""
