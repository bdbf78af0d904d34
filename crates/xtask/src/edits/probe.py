"""Loads a library as a program would, and prints what a GPU would get from each of its wrappers.

Usage: probe.py LIBRARY SM GFX. Libraries and functions that this machine lacks are stubbed out.
"""

import ctypes
import hashlib
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

HIP_MAGIC, CUDA_MAGIC = 0x48495046, 0x466243B1


def run(*command: str | Path, data: bytes | None = None) -> bytes:
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def load(path: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:

        def stub(soname: str, source: str) -> None:
            file = Path(folder, soname)
            run("gcc", "-shared", "-w", f"-Wl,-soname,{soname}", "-xc", "-", "-o", file, data=source.encode())
            ctypes.CDLL(str(file), ctypes.RTLD_GLOBAL)

        for soname in re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-dW", path).decode()):
            try:
                ctypes.CDLL(soname, ctypes.RTLD_GLOBAL)
            except OSError:
                stub(soname, "")
        imports = re.findall(r"GLOBAL +DEFAULT +UND (\w+)", run("readelf", "-W", "--dyn-syms", path).decode())
        missing = {name for name in imports if not ctypes.pythonapi.dlsym(None, name.encode())}
        stub("libmissing.so", "".join(f"long {name}() {{ return 0; }}\n" for name in missing))
    return ctypes.CDLL(path)


def base_address(library: ctypes.CDLL) -> int:
    """The first field of glibc's `link_map`, which is what a handle points at."""
    return ctypes.c_uint64.from_address(library._handle).value


def word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def from_fatbin(address: int, sm: int) -> str:
    """The closest cubin, or else the closest PTX."""
    assert word(address) == 0x0010_0001_BA55_ED50, "no fatbin"
    entry, end = address + 16, address + 16 + word(address + 8)
    usable = []
    while entry < end:
        kind, _, header, size = struct.unpack("<HHIQ", ctypes.string_at(entry, 16))
        built_for, flags = word(entry + 28) & 0xFFFF_FFFF, word(entry + 40)
        is_family = kind == 2 or flags & 0x20_0000
        if kind in (1, 2) and built_for <= sm and (not is_family or built_for // 10 == sm // 10):
            if built_for == sm or not flags & 0x10_0000:
                usable.append((kind, built_for, digest(ctypes.string_at(entry, header + size))))
        entry += header + size
    assert entry == end, "the entries do not fill the fatbin"
    return str(max(usable, default=None))


class CodeObjectInfo(ctypes.Structure):
    _fields_ = [("isa", ctypes.c_char_p), ("size", ctypes.c_size_t), ("offset", ctypes.c_uint64)]


def from_bundle(address: int, gfx: str) -> str:
    """What comgr finds, given the first 4096 bytes as the HIP runtime gives them."""
    if ctypes.string_at(address, 4) == b"CCOB":
        is_wide = word(address) >> 32 & 0xFFFF == 3
        total, _, stored_hash = struct.unpack_from("<QQ8s" if is_wide else "<II8s", ctypes.string_at(address + 8, 24))
        stream = ctypes.string_at(address, total)[32 if is_wide else 24 :]
        is_zlib = word(address) >> 48 == 0
        plain = zlib.decompress(stream) if is_zlib else run("zstd", "-dcq", "--memory=2048MB", data=stream)
        assert hashlib.md5(plain).digest()[:8] == stored_hash, "wrong hash"
        inflated = ctypes.create_string_buffer(plain, len(plain) + 4096)
        address = ctypes.addressof(inflated)
    assert ctypes.string_at(address, 24) == b"__CLANG_OFFLOAD_BUNDLE__", "no bundle"
    comgr, data, fat_binary = ctypes.CDLL("libamd_comgr.so.2"), ctypes.c_uint64(), 0x10
    assert comgr.amd_comgr_create_data(fat_binary, ctypes.byref(data)) == 0
    assert comgr.amd_comgr_set_data(data, ctypes.c_size_t(4096), ctypes.c_void_p(address)) == 0
    features = ":sramecc+:xnack-" if gfx in ("gfx906", "gfx908", "gfx90a") else ""
    info = CodeObjectInfo(f"amdgcn-amd-amdhsa--{gfx}{features}".encode())
    assert comgr.amd_comgr_lookup_code_object(data, ctypes.byref(info), ctypes.c_size_t(1)) == 0
    return digest(ctypes.string_at(address + info.offset, info.size)) if info.size else "None"


def host_random_numbers(curand: ctypes.CDLL) -> str:
    generator, numbers, xorwow = ctypes.c_void_p(), (ctypes.c_uint * 4096)(), 101
    assert curand.curandCreateGeneratorHost(ctypes.byref(generator), xorwow) == 0
    assert curand.curandSetPseudoRandomGeneratorSeed(generator, ctypes.c_ulonglong(7)) == 0
    assert curand.curandGenerate(generator, numbers, ctypes.c_size_t(len(numbers))) == 0
    assert len(set(numbers)) > 4000
    return digest(bytes(numbers))


def main() -> None:
    path, sm, gfx = sys.argv[1:]
    ctypes.pythonapi.dlsym.restype = ctypes.c_void_p
    library = load(path)
    sections = re.findall(r"FatBinSegment +PROGBITS +(\w+) \w+ (\w+)", run("readelf", "-SW", path).decode())
    for start, size in sections:
        first = base_address(library) + int(start, 16)
        for wrapper in range(first, first + int(size, 16), 8):
            if word(wrapper) & 0xFFFF_FFFF == HIP_MAGIC:
                print("bundle", from_bundle(word(wrapper + 8), gfx))
            elif word(wrapper) & 0xFFFF_FFFF == CUDA_MAGIC:
                print("fatbin", from_fatbin(word(wrapper + 8), int(sm.removeprefix("sm_"))))
    if hasattr(library, "curandCreateGeneratorHost"):
        print("numbers", host_random_numbers(library))
    sys.stdout.flush()
    # The library's destructors would call into the stubs.
    os._exit(0)


main()
