"""The napari docks. No other package imports napari or Qt.

Heavy parts of the core are reached through the lazy names of `ontogeny`, or imported inside
background work, so that a dock opens quickly.
"""
