"""Units of length and time, as files spell them."""

MICROMETRES = {"nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
SPELLINGS = {
    "µm": ("micrometer", "um", "μm", "\\u00b5m", "micron", "microns", "micrometre"),
    "nm": ("nanometer",),
    "mm": ("millimeter",),
    "cm": ("centimeter",),
    "m": ("meter",),
    "pixel": ("pixel", "pixels", "px", ""),
    "ms": ("millisecond", "msec"),
    "s": ("second", "sec", "seconds"),
    "min": ("minute", "minutes"),
    "h": ("hour", "hr", "hours"),
    "frame": ("frame", "frames"),
}


def short_unit(name: str | None, default: str = "pixel") -> str:
    if not name:
        return default
    return next((short for short, others in SPELLINGS.items() if name.strip().lower() in others), name.strip())


def long_unit(name: str) -> str:
    """The spelling of OME-Zarr and GEFF."""
    return SPELLINGS.get(name, (name,))[0]


def in_micrometres(steps: dict[str, float], unit: str | None) -> tuple[dict[str, float], str]:
    """Steps along Z, Y and X, converted where the unit is one of length."""
    unit = short_unit(unit)
    known = {axis: float(step) * MICROMETRES.get(unit, 1) for axis, step in steps.items() if 0 < step < float("inf")}
    return known, "µm" if unit in MICROMETRES and known else unit
