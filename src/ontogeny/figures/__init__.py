"""Pictures for papers, drawn with Matplotlib."""
