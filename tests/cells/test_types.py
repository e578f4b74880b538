import decimal
import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.cells.types import MisfitError, arrow_type, decode, encode
from airflow_provider_hbase_migrate.errors import ConfigError, DataError

BAD = "bad"
EXACT = decimal.Context(prec=300)


def outcome(convert, values, kind, arrow=None):
    """Each value's result or BAD. The input is a slice, so that offsets are exercised."""
    array = pa.array(values[-1:] * 3 + values + values[:1], arrow)[3 * bool(values) :][: len(values)]
    try:
        result, bad = convert(array, ValueType.parse(kind)), []
    except MisfitError as error:
        result, bad = error.rest, error.indices.tolist()
    result.validate(full=True)
    assert result.type == (arrow_type(ValueType.parse(kind)) if convert is decode else pa.binary())
    assert not any(result[index].is_valid for index in bad)
    return [BAD if index in bad else value for index, value in enumerate(result.to_pylist())]


def decoded(values, kind):
    return outcome(decode, values, kind, pa.binary())


def big_decimal(unscaled, scale):
    size = (unscaled if unscaled >= 0 else ~unscaled).bit_length() // 8 + 1
    return struct.pack(">i", scale) + unscaled.to_bytes(size, signed=True)


def fitted(number, precision, scale):
    unscaled = number.scaleb(scale, EXACT)
    return number if unscaled == int(unscaled) and abs(int(unscaled)) < 10**precision else BAD


def random_integer(rng, most_digits):
    digits = rng.randint(0, most_digits)
    edges = [10**digits, 10**digits - 1, 2 ** (digits * 3), 2 ** (digits * 3) - 1]
    zeros = 10 ** rng.randint(0, digits)
    return rng.choice([1, -1]) * rng.choice([rng.choice(edges), rng.randrange(10**digits) // zeros * zeros])


def random_bytes(rng):
    return bytes(rng.choices(b"ab\\x0F \x7e\x7f\x1f\x00\xc3\xa9\xff", k=rng.randrange(10)))


def utf8(data):
    try:
        return data.decode()
    except UnicodeDecodeError:
        return BAD


def unpacker(layout):
    return lambda data: struct.unpack(layout, data)[0] if len(data) == struct.calcsize(layout) else BAD


MODELS = {
    "hex": bytes.hex,
    "escaped": escape,
    "string": utf8,
    "binary": bytes,
    "short": unpacker(">h"),
    "int": unpacker(">i"),
    "long": unpacker(">q"),
    "float": unpacker(">f"),
    "double": unpacker(">d"),
    "boolean": unpacker("?"),
}


@pytest.mark.parametrize("kind", MODELS)
def test_decodes_as_python_does_and_encodes_back(kind):
    rng = random.Random(kind)
    values = [None if rng.random() < 0.1 else random_bytes(rng) for _ in range(600)]
    expected = [None if value is None else MODELS[kind](value) for value in values]
    assert repr(decoded(values, kind)) == repr(expected)

    good = [value for value, result in zip(values, expected, strict=True) if result is not BAD]
    if kind == "boolean":
        good = [b"\xff", None, b"\x00"]
    for subset in (good, [value for value in good if value is not None]):
        typed = decode(pa.array(subset, pa.binary()), ValueType.parse(kind))
        assert encode(typed[1:], ValueType.parse(kind)).to_pylist() == subset[1:]


@pytest.mark.parametrize("kind", [*MODELS, "decimal", "text(long)", "text(decimal)", "text(double)"])
@pytest.mark.parametrize("values", [[], [None, None]])
def test_nothing_stays_nothing(kind, values):
    assert decoded(values, kind) == outcome(encode, values, kind) == values


@pytest.mark.parametrize("seed", range(40))
def test_decimals_are_exact_or_refused(seed):
    rng = random.Random(seed)
    precision = rng.choice([1, 9, 18, 19, 20, 37, 38])
    scale = rng.randint(0, precision)
    most_digits, spread = rng.choice([5, 18, 38, 76]), rng.choice([0, 3, 90])
    pairs = [(random_integer(rng, most_digits), scale + rng.randint(-spread, spread)) for _ in range(200)]
    numbers = [Decimal(unscaled).scaleb(-places, EXACT) for unscaled, places in pairs]
    expected = [fitted(number, precision, scale) for number in numbers]
    kind = f"decimal({precision},{scale})"
    assert decoded([big_decimal(*pair) for pair in pairs], kind) == expected
    for spelling in ("f", "E") if most_digits + spread < 76 - precision else ("E",):
        assert decoded([format(number, spelling).encode() for number in numbers], f"text({kind})") == expected

    good = [number.quantize(Decimal(1).scaleb(-scale), context=EXACT) for number in expected if number is not BAD]
    canonical = [big_decimal(int(number.scaleb(scale, EXACT)), scale) for number in good]
    assert outcome(encode, good, kind, pa.decimal128(precision, scale)) == canonical
    assert decoded(outcome(encode, good, f"text({kind})", pa.decimal128(precision, scale)), f"text({kind})") == good


def test_only_true_utf8_is_a_string():
    texts = ["", "a\n", "é", "世", "😀"]
    surrogate, overlong = b"\xed\xa0\x80", b"\xe0\x80\x80"
    assert decoded([*map(str.encode, texts), surrogate, overlong, b"\xc3", b"\xa9"], "string") == texts + [BAD] * 4


def test_damaged_decimals():
    values = [b"", b"\0\0\0\2", big_decimal(1, 2**31 - 1), big_decimal(1, -(2**31)), big_decimal(10**90, 2), None]
    assert decoded([*values, big_decimal(0, 999)], "decimal") == [BAD] * 5 + [None, 0]


@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("text(long)", {b"1234": 1234, b"-007": -7, b"+5": 5, b" 12\r\n": 12, b"9007199254740993": 2**53 + 1}),
        ("text(long)", dict.fromkeys([b"", b"1.5", b"0x10", b"+-1", b"1 2", b"\xff", b"9223372036854775808"], BAD)),
        ("text(int)", {b" 1": 1, b"0xFFFFFFFF": BAD, b"2147483648": BAD, b"2": 2}),
        ("text(float)", {b"1.5": 1.5, b"1e50": BAD, b"-Infinity": -math.inf, b"1,5": BAD, b"": BAD}),
        ("text(double)", {b"1.0E-5": 1e-5, b"1e999": BAD, b".5": 0.5, b"1.2.3": BAD, b"INF": math.inf}),
        ("text(boolean)", {b"true": True, b"FALSE": False, b"1": True, b"yes": BAD}),
        ("text(decimal(5,2))", {b"+1.50": Decimal("1.5"), b"1.005": BAD, b"": BAD, b".": BAD, b"1e99999999999": BAD}),
        ("text(decimal(5,2))", {b"NaN": BAD, b"-": BAD, b"1.2.3": BAD, b"5.": 5, b"-.5": Decimal("-0.5")}),
    ],
)
def test_numbers_stored_as_text(kind, cases):
    assert decoded(list(cases), kind) == list(cases.values())


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("int", [1, 2**31], [b"\0\0\0\1", BAD]),
        ("short", ["-1", "x", None], [b"\xff\xff", BAD, None]),
        ("short", [2.0, 2.5], [b"\0\2", BAD]),
        ("float", [1.5, 1e300, math.inf], [b"\x3f\xc0\0\0", BAD, b"\x7f\x80\0\0"]),
        ("decimal(5,2)", [1.5, 1.005], [big_decimal(150, 2), BAD]),
        ("decimal(5,2)", [7, 1000], [big_decimal(700, 2), BAD]),
        ("string", [12], [b"12"]),
        ("string", [b"a", b"\xff"], [b"a", BAD]),
        ("binary", ["é"], ["é".encode()]),
        ("text(long)", [-12], [b"-12"]),
        ("hex", ["0aFf", "abc", "zz", "", "00"], [b"\n\xff", BAD, BAD, b"", b"\0"]),
    ],
)
def test_encode_converts_only_without_loss(kind, values, expected):
    assert outcome(encode, values, kind) == expected


def test_escapes_are_read_as_single_keys_are():
    def model(text):
        try:
            return unescape(text)
        except ConfigError:
            return BAD

    rng = random.Random(3)
    texts = ["".join(rng.choices(["\\x", "\\", "x", "0", "a", "F", "é"], k=rng.randrange(6))) for _ in range(2000)]
    assert outcome(encode, texts, "escaped") == [model(text) for text in texts]


def test_a_type_that_cannot_convert_is_named():
    with pytest.raises(DataError, match=r"list.*cannot be written as long"):
        encode(pa.array([[1]]), ValueType.parse("long"))
