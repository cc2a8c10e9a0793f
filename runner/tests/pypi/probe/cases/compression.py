"""The standard modules that are built on C libraries of the runtime's own."""

import bz2
import hashlib
import io
import lzma
import tarfile
import unittest
import zipfile
from compression import zstd

check = unittest.TestCase()

TEXT = b"".join(b"cup %d of tea\n" % number for number in range(20_000))

# What the programs bzip2, xz and zstd make of "tea".
PACKED = {
    bz2: "425a683931415926535941f1288c000001018022000400200021981981617724538509041f1288c0",
    lzma: "fd377a585a000004e6d6b4460200210116000000742fe5a301000274656100008724221757d231f200011b030b2fb9101fb6f37d010000000004595a",
    zstd: "28b52ffd0458190000746561394e0644",
}

ERRORS = {bz2: OSError, lzma: lzma.LZMAError, zstd: zstd.ZstdError}


def case_what_other_programs_packed_is_read():
    for module, packed in PACKED.items():
        assert module.decompress(bytes.fromhex(packed)) == b"tea"


def case_a_stream_is_written_and_read_in_parts():
    for module in PACKED:
        packed = io.BytesIO()
        with module.open(packed, "wb") as file:
            file.writelines(TEXT.splitlines(keepends=True))
        assert packed.tell() < len(TEXT) / 4
        packed.seek(0)
        with module.open(packed) as file:
            assert file.readline() == b"cup 0 of tea\n"
            file.seek(0)
            assert file.read() == TEXT


def case_damaged_data_raises():
    for module, error in ERRORS.items():
        packed = bytes.fromhex(PACKED[module])
        check.assertRaises(error, module.decompress, b"this is not compressed at all")
        check.assertRaises((error, ValueError), module.decompress, packed[:-5])


def case_archives_use_each_method():
    for method in ("bz2", "xz", "zst"):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode=f"w:{method}") as archive:
            archive.addfile(tarfile.TarInfo("empty"))
        packed.seek(0)
        with tarfile.open(fileobj=packed) as archive:
            assert archive.getnames() == ["empty"]
    for method in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD):
        with zipfile.ZipFile(io.BytesIO(), "w", method) as archive:
            archive.writestr("tea", TEXT)
            assert archive.read("tea") == TEXT


def case_lzma_has_its_filters_and_checks():
    filters = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
    for kind in (lzma.CHECK_CRC32, lzma.CHECK_CRC64, lzma.CHECK_SHA256):
        assert lzma.decompress(lzma.compress(TEXT, check=kind, filters=filters)) == TEXT


def case_zstd_has_dictionaries_and_options():
    lines = TEXT.splitlines()[:2000]
    trained = zstd.train_dict(lines, 1000)
    options = {zstd.CompressionParameter.checksum_flag: 1}
    packed = zstd.compress(lines[7], options=options, zstd_dict=trained)
    assert zstd.get_frame_info(packed).dictionary_id == trained.dict_id
    assert zstd.decompress(packed, zstd_dict=trained) == lines[7]
    assert zstd.ZstdError.__module__ == zstd.ZstdDict.__module__ == "compression.zstd"


def case_keys_are_derived_from_passwords():
    # From RFC 6070 and RFC 7914.
    assert hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 4096).hex() == "4b007901b765489abead49d926f721d065a429c1"
    assert hashlib.scrypt(b"password", salt=b"NaCl", n=1024, r=8, p=16, dklen=8).hex() == "fdbabe1c9d347200"
    sizes = {"md5": 16, "SHA256": 32, "sha3_256": 32, "sha512_224": 28, "blake2b": 64, "blake2s": 32}
    for name, size in sizes.items():
        assert len(hashlib.pbkdf2_hmac(name, bytearray(b"a"), memoryview(b"b"), 1)) == size


def case_a_derivation_refuses_what_is_not_valid():
    for arguments in [("tea", b"", b"", 1), ("sha1", b"", b"", 0), ("sha1", b"", b"", 1, 0)]:
        check.assertRaises(ValueError, hashlib.pbkdf2_hmac, *arguments)
    check.assertRaises(TypeError, hashlib.pbkdf2_hmac, "sha1", "text", b"", 1)
    for changed in [{"n": 3}, {"n": 2**20}, {"r": 0}, {"dklen": 0}, {"maxmem": -1}]:
        check.assertRaises(ValueError, hashlib.scrypt, b"", **{"salt": b"", "n": 2, "r": 8, "p": 1, **changed})
