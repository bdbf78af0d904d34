//! Intel's formats through the libraries, on a program of 501 kernels and on a zebin.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubin::ocloc_dump::{Options, assemble, disassemble};
use gpubin::patchtoken::Program;
use gpubin::patchtoken::write::ProgramBuilder;
use gpubin::zebin::Zebin;
use gpubin_testkit::fixture;

fn many_kernels() -> Vec<u8> {
    let file = fixture("intel/dg2.gen");
    let mut builder = ProgramBuilder::from_program(&Program::parse(&file).unwrap()).unwrap();
    builder.kernels = builder.kernels.iter().cycle().take(501).cloned().collect();
    for (index, kernel) in builder.kernels.iter_mut().enumerate() {
        kernel.set_name(format!("kernel{index}").as_bytes());
    }
    builder.to_bytes().unwrap()
}

fn intel(criterion: &mut Criterion) {
    let mut measure = |format: &str, file: &[u8], kernels: fn(&[u8]) -> u64| {
        let options = Options::default();
        let dump = disassemble(file, &options).unwrap();
        let mut group = criterion.benchmark_group(format);
        group.throughput(Throughput::Bytes(file.len() as u64));
        group.bench_function("kernels", |it| it.iter(|| kernels(std::hint::black_box(file))));
        group.bench_function("dump", |it| it.iter(|| disassemble(file, &options).unwrap()));
        group.bench_function("rebuild", |it| it.iter(|| assemble(&dump, &options).unwrap()));
    };
    measure("patchtoken", &many_kernels(), |file| {
        let kernels = Program::parse(file).unwrap().kernels();
        kernels.map(|kernel| kernel.resources().unwrap().private_bytes).sum()
    });
    measure("zebin", &fixture("intel/dg2.zebin"), |file| {
        Zebin::parse(file).unwrap().kernels().unwrap().iter().map(|it| it.private_bytes()).sum()
    });
}

criterion_group!(benches, intel);
criterion_main!(benches);
