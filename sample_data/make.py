"""Make the sample data again: python sample_data/make.py."""

from pathlib import Path

import tifffile

from ontogeny.simulate.colony import nuclei
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections, growing_discs, ring_profiles

HERE = Path(__file__).parent
COLORS = {
    "nuclei": 0x8080A0FF,
    "dpERK": 0xFF0000FF,
    "Twist": 0x00FF00FF,
    "Wingless": 0xFF00FFFF,
    "Dad": 0x00FF00FF,
}
SAMPLES = {
    "embryo_sections": embryo_sections(60, 128),
    "growing_discs": growing_discs(24, 56, 10),
    "ring_profiles": ring_profiles(),
    "microwell": microwells(120, 10, seed=4),
    "crowded_nuclei": nuclei(36, 14, founders=40, field=(14, 18), speed=0.3, deaths=0.15)[::2],
}

for name, (stack, truth) in SAMPLES.items():
    truth.round(3).to_csv(HERE / f"{name}_truth.csv", index=False)
    metadata: dict[str, object] = {"axes": stack.axes.replace("NX", "YX").replace("N", "T")}
    metadata |= {f"PhysicalSize{axis}": step for axis, step in stack.spacing.items() if axis != "T"}
    if "T" in stack.spacing:
        metadata |= {"TimeIncrement": stack.spacing["T"], "TimeIncrementUnit": stack.time_unit}
    if stack.channels:
        signed = [
            int.from_bytes(COLORS[channel].to_bytes(4), signed=True) for channel in stack.channels
        ]
        metadata["Channel"] = {"Name": list(stack.channels), "Color": signed}
    tifffile.imwrite(
        HERE / f"{name}.tif",
        stack.data,
        ome=True,
        photometric="minisblack",
        compression="zlib",
        metadata=metadata,
    )

# As a user might know them: the minutes of a young, a middle and an old embryo.
by_age = SAMPLES["embryo_sections"].truth["time"].sort_values()
known = (40 * by_age.iloc[[3, 30, 56]]).round().rename_axis("index")
known.to_csv(HERE / "known_times.csv")
