"""Tell a table's numbers from its text, however the numbers are spelled."""

import pandas as pd

from ontogeny.errors import InputError

FORMULA = r"[=+\-@\t\r]"  # a spreadsheet runs a cell that starts so
MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "#N/A"]  # among numbers; among words they are words
NOTHING = ["None", "null", "NULL"]  # the same, but only in a column that must hold numbers
NUMBER = r"[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?"
# Names that look like numbers: 007, the well 1E3, +5, and a barcode too long for a float to hold.
NAME = r"-?0\d.*|\d+[eE]\d+|\+.*|\d{16,}"


def as_text(column: pd.Series) -> pd.Series:
    """Without spaces around it, or the apostrophe that kept it from being run as a formula."""
    words = column.astype(str).where(column.notna()).str.strip().replace("", None)
    return words.str.replace(f"^'({FORMULA})", r"\1", regex=True)


def as_numbers(column: pd.Series) -> pd.Series:
    """For a column that must hold numbers. What is no number stays, for the message to quote."""
    words = as_text(column)
    words = words.where(~words.isin(MISSING + NOTHING))
    digits = _digits(words)
    if digits.empty or digits.str.fullmatch(NUMBER).mean() < 0.5:
        return words
    numbers = _parsed(digits).reindex(column.index)
    return numbers if numbers.count() == len(digits) else numbers.astype(object).fillna(words)


def as_found(column: pd.Series) -> pd.Series:
    """For a user's own column: numbers if all its values are, and otherwise text as it stands."""
    words = as_text(column)
    digits = _digits(words.where(~words.isin(MISSING)))
    spellings = pd.Series(digits.unique(), dtype=str)
    if digits.empty or not spellings.str.fullmatch(NUMBER).all():
        return words
    if spellings.str.fullmatch(NAME).any():
        return words
    numbers = _parsed(digits)
    # 1.1 beside 1.10 are two names, though 1 beside 1.0 is one number.
    fractional = numbers % 1 != 0
    if numbers.isna().any() or numbers[fractional].nunique() < digits[fractional].nunique():
        return words
    has_blanks = len(numbers) < len(column)
    if has_blanks and pd.api.types.is_integer_dtype(numbers):
        numbers = numbers.astype("Int64")  # so that 7 is not written back as 7.0
    return numbers.reindex(column.index)


def _digits(words: pd.Series) -> pd.Series:
    """The filled cells, with a plain minus and no space or apostrophe between thousands."""
    filled = words.dropna().astype(str).str.replace("−", "-")
    return filled.str.replace(r"(?<=\d)[\s\u00a0\u202f'’](?=\d{3})", "", regex=True)


def _parsed(digits: pd.Series) -> pd.Series:
    """A comma parts thousands if it always stands before three digits, and else the decimals."""
    has_comma = digits.str.contains(",")
    if has_comma.any():
        grouped = digits[has_comma].str.fullmatch(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?").all()
        if grouped and not digits.str.contains(r"\.|,.*,").any():
            raise InputError(
                f"In the column '{digits.name}', '{digits[has_comma].iloc[0]}' may have a decimal "
                "comma or a thousands separator. Save the table with decimal points."
            )
        if grouped:
            digits = digits.str.replace(",", "")
        else:
            digits = digits.where(~has_comma, digits.str.replace(".", "").str.replace(",", "."))
    return pd.to_numeric(digits, errors="coerce")
