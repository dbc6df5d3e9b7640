"""Protobuf's wire format without a schema, sharing no code with the product."""

import struct


def _varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7


def fields(data):
    """Yields (number, value): an int for a varint, and bytes for anything else."""
    at, end = 0, len(data)
    while at < end:
        tag = data[at]
        at += 1
        if tag >= 0x80:
            tag, at = _varint(data, at - 1)
        if tag & 7 in (1, 5):
            value = 8 if tag & 7 == 1 else 4
        else:
            assert tag & 7 in (0, 2), f"unexpected wire type {tag & 7}"
            value = data[at]
            at += 1
            if value >= 0x80:
                value, at = _varint(data, at - 1)
        if tag & 7:
            assert at + value <= end, "a message is cut short"
            value, at = data[at:at + value], at + value
        yield tag >> 3, value


def signed(value):
    return value - (1 << 64) if value >> 63 else value


def double(value):
    return struct.unpack("<d", value)[0]


def _encode_varint(value):
    value %= 1 << 64
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def message(*pairs):
    """Encodes (number, value) pairs; a value is an int, a float, a str or an encoded message."""
    out = b""
    for number, value in pairs:
        if isinstance(value, int):
            out += _encode_varint(number << 3) + _encode_varint(value)
        elif isinstance(value, float):
            out += _encode_varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            value = value.encode() if isinstance(value, str) else value
            out += _encode_varint(number << 3 | 2) + _encode_varint(len(value)) + value
    return out
