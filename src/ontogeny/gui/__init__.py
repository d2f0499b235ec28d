"""The napari docks. No other package imports napari or Qt."""
