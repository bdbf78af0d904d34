//! The libraries beside other Rust crates. `GPUBIN_BENCH_CUBIN` and `GPUBIN_BENCH_FATBIN` name real
//! files in place of the fixtures.

use std::hint::black_box;
use std::io::Cursor;

use criterion::{Criterion, criterion_group, criterion_main};
use object::{Object, ObjectSection, ObjectSymbol};

/// A crate, and how it does a job. It gives a count, in which all crates must agree.
type Way = (&'static str, fn(&[u8]) -> usize);

fn input(variable: &str, fixture: &str) -> Vec<u8> {
    let path = std::env::var(variable).unwrap_or(format!("../../fixtures/nvidia/{fixture}"));
    std::fs::read(path).unwrap()
}

fn race(criterion: &mut Criterion, job: &str, file: &[u8], ways: &[Way]) {
    let mut group = criterion.benchmark_group(job);
    for (name, way) in ways {
        assert_eq!(way(file), ways[0].1(file), "{name} gives another result");
        group.bench_function(*name, |bencher| bencher.iter(|| way(black_box(file))));
    }
}

fn elf(criterion: &mut Criterion) {
    let ours = |file: &[u8]| {
        let elf = elf_sections::Elf::parse(file).unwrap();
        let sections: usize = elf.sections().map(|it| it.name().unwrap().len()).sum();
        sections + elf.symbols().unwrap().iter().map(|it| it.name().unwrap().len()).sum::<usize>()
    };
    let with_object = |file: &[u8]| {
        let elf = object::read::elf::ElfFile64::<object::Endianness>::parse(file).unwrap();
        let sections: usize = elf.sections().map(|it| it.name_bytes().unwrap().len()).sum();
        sections + elf.symbols().map(|it| it.name_bytes().unwrap().len()).sum::<usize>()
    };
    let with_goblin = |file: &[u8]| {
        let elf = goblin::elf::Elf::parse(file).unwrap();
        let sections = elf.section_headers.iter().map(|it| elf.shdr_strtab[it.sh_name].len());
        sections.chain(elf.syms.iter().map(|it| elf.strtab[it.st_name].len())).sum()
    };
    let ways: [Way; 3] = [("elf-sections", ours), ("object", with_object), ("goblin", with_goblin)];
    race(criterion, "names", &input("GPUBIN_BENCH_CUBIN", "sm_50.cubin"), &ways);
}

fn attributes(criterion: &mut Criterion) {
    let ours = |file: &[u8]| {
        let kernels = cubin::Cubin::parse(file).unwrap().kernels().unwrap();
        let attributes = kernels.iter().flat_map(|kernel| kernel.attributes());
        attributes.map(|it| black_box(it.unwrap().value())).count()
    };
    let theirs =
        |file: &[u8]| cuda_parsers::cubin::parse(file).unwrap().iter().map(|it| it.1.len()).sum();
    let ways: [Way; 2] = [("cubin", ours), ("cuda_parsers", theirs)];
    race(criterion, "attributes", &input("GPUBIN_BENCH_CUBIN", "sm_50.cubin"), &ways);
}

fn fatbin(criterion: &mut Criterion) {
    let ours = |file: &[u8]| {
        let (fatbin, mut buffer) = (cubin::Fatbin::parse(file).unwrap(), cubin::Buffer::new());
        let payloads = fatbin.entries().map(|entry| entry.unwrap().payload().unwrap());
        payloads.map(|payload| payload.bytes(&mut buffer).unwrap().bytes().len()).sum()
    };
    let theirs = |file: &[u8]| {
        let fatbin = fatbinary::FatBinary::read(Cursor::new(file)).unwrap();
        fatbin.entries().iter().map(|entry| entry.get_decompressed_payload().len()).sum()
    };
    let ways: [Way; 2] = [("cubin", ours), ("fatbinary", theirs)];
    race(criterion, "images", &input("GPUBIN_BENCH_FATBIN", "lz4.fatbin"), &ways);
}

criterion_group!(benches, elf, attributes, fatbin);
criterion_main!(benches);
