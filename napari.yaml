name: napari-ontogeny
