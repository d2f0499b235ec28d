name: napari-ontogeny
display_name: Ontogeny
visibility: public
categories: [Image Processing, Measurement, Transformations, Visualization]
contributions:
  commands:
    - {id: napari-ontogeny.start, title: Start, python_name: "ontogeny.gui.start:StartDock"}
    - {id: napari-ontogeny.order, title: Order snapshots, python_name: "ontogeny.gui.ordering.dock:OrderDock"}
    - {id: napari-ontogeny.inspect, title: Inspect the order, python_name: "ontogeny.gui.ordering.inspector:Inspector"}
    - {id: napari-ontogeny.track, title: Track cells, python_name: "ontogeny.gui.tracking.dock:TrackDock"}
    - {id: napari-ontogeny.tree, title: Lineage tree, python_name: "ontogeny.gui.tracking.tree:LineageTree"}
    - {id: napari-ontogeny.compare, title: Compare, python_name: "ontogeny.gui.compare:CompareDock"}
    - {id: napari-ontogeny.read, title: Open a project or tracks, python_name: "ontogeny.gui.plugin:get_reader"}
    - {id: napari-ontogeny.write, title: Save tracks, python_name: "ontogeny.gui.plugin:write_tracks_layer"}
    - {id: napari-ontogeny.import, title: Import tracks…, python_name: "ontogeny.gui.plugin:import_tracks"}
    - {id: napari-ontogeny.embryos, title: Embryo sections, python_name: "ontogeny.gui.plugin:embryo_sections"}
    - {id: napari-ontogeny.discs, title: Growing discs, python_name: "ontogeny.gui.plugin:growing_discs"}
    - {id: napari-ontogeny.rings, title: Ring profiles, python_name: "ontogeny.gui.plugin:ring_profiles"}
    - {id: napari-ontogeny.microwell, title: Microwell, python_name: "ontogeny.gui.plugin:microwell"}
    - {id: napari-ontogeny.nuclei, title: Crowded nuclei, python_name: "ontogeny.gui.plugin:crowded_nuclei"}
  widgets:
    - {command: napari-ontogeny.start, display_name: Start}
    - {command: napari-ontogeny.order, display_name: Order snapshots}
    - {command: napari-ontogeny.inspect, display_name: Inspect the order}
    - {command: napari-ontogeny.track, display_name: Track cells}
    - {command: napari-ontogeny.tree, display_name: Lineage tree}
    - {command: napari-ontogeny.compare, display_name: Compare}
  readers:
    - command: napari-ontogeny.read
      filename_patterns: ["*.ontogeny", "*.xml"]
    - command: napari-ontogeny.read
      filename_patterns: ["*.geff"]
      accepts_directories: true
  writers:
    - command: napari-ontogeny.write
      display_name: Tracks with divisions
      layer_types: [tracks]
      filename_extensions: [.csv, .geff, .xml, .ontogeny]
  sample_data:
    - {command: napari-ontogeny.embryos, key: embryo_sections, display_name: Embryo sections (simulated)}
    - {command: napari-ontogeny.discs, key: growing_discs, display_name: Growing discs in 3D (simulated)}
    - {command: napari-ontogeny.rings, key: ring_profiles, display_name: Ring profiles (simulated)}
    - {command: napari-ontogeny.microwell, key: microwell, display_name: Brightfield microwell (simulated)}
    - {command: napari-ontogeny.nuclei, key: crowded_nuclei, display_name: Crowded nuclei (simulated)}
  menus:
    napari/layers/register:
      - command: napari-ontogeny.order
    napari/layers/track:
      - command: napari-ontogeny.track
    napari/file/io_utilities:
      - command: napari-ontogeny.import
