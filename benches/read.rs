//! Reading, through the libraries. `GPUBIN_BENCH_FILE` adds a real library to the fixtures.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubin::{Buffer, Detail, Survey, Walk, cubin, elf_sections, hsaco, offload_bundle};
use gpubin_testkit::{build, fixture};

fn formats(criterion: &mut Criterion) {
    let mut run = |name: &str, file: Vec<u8>, read: fn(&[u8]) -> usize| {
        criterion
            .bench_function(name, |bencher| bencher.iter(|| read(std::hint::black_box(&file))));
    };
    run("elf/section names", fixture("nvidia/sm_100f.cubin"), |file| {
        elf_sections::Elf::parse(file).unwrap().sections().map(|it| it.name().unwrap().len()).sum()
    });
    run("bundle/targets", fixture("amd/plain.hipfb"), |file| {
        offload_bundle::Bundle::parse(file)
            .unwrap()
            .entries()
            .filter_map(|it| it.id().target())
            .count()
    });
    run("hsaco/kernels", fixture("amd/gfx1100.hsaco"), |file| {
        hsaco::CodeObject::parse(file).unwrap().kernels().unwrap().len()
    });
    run("fatbin/entries", fixture("nvidia/zstd.fatbin"), |file| {
        cubin::Fatbin::parse(file).unwrap().entries().count()
    });
    run("cubin/kernels", fixture("nvidia/sm_100f.cubin"), |file| {
        cubin::Cubin::parse(file).unwrap().kernels().unwrap().len()
    });
}

fn walks(criterion: &mut Criterion) {
    let host = |section, name| build::host(&[(section, Some(&fixture(name).repeat(1000)))]);
    let mut inputs = vec![
        ("sample wheel".to_owned(), fixture("sample.whl")),
        ("1000 bundles".to_owned(), host(".hip_fatbin", "amd/plain.hipfb")),
        ("1000 zstd fatbins".to_owned(), host(".nv_fatbin", "nvidia/zstd.fatbin")),
    ];
    inputs.extend(
        std::env::var("GPUBIN_BENCH_FILE")
            .map(|path| ("file".to_owned(), std::fs::read(path).unwrap())),
    );
    for (name, file) in inputs {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes(file.len() as u64)).sample_size(10);
        group.bench_function("list", |bencher| bencher.iter(|| Walk::bytes("", &file).count()));
        let mut buffer = Buffer::new();
        let mut kernels = |unit: Result<gpubin::Unit<'_>, _>| -> usize {
            unit.unwrap().load(&mut buffer).unwrap().map(|code| code.kernels().unwrap().len()).sum()
        };
        group.bench_function("kernels", |bencher| {
            bencher.iter(|| Walk::bytes("", &file).map(&mut kernels).sum::<usize>())
        });
        let survey = || Survey::new(Walk::bytes("", &file));
        let gpus = ["h100", "mi250"].map(|gpu| gpu.parse().unwrap());
        group.bench_function("size", |bencher| bencher.iter(|| survey().sizes(Detail::Templates)));
        group.bench_function("check", |bencher| bencher.iter(|| survey().check(&gpus)));
        let old = survey().inventory().answer;
        group.bench_function("diff", |bencher| {
            bencher.iter(|| old.diff(&survey().inventory().answer).unchanged)
        });
    }
}

criterion_group!(benches, formats, walks);
criterion_main!(benches);
