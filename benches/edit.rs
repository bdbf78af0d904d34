//! Editing, through the libraries, at two sizes, so that work which outgrows its input shows.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::num::NonZeroUsize;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gpubin::cubin::Cubin;
use gpubin::cubin::patch::Patch;
use gpubin::edit::{Pack, Prune, Replace};
use gpubin_testkit::{build, fixture};

fn images(criterion: &mut Criterion) {
    let file = fixture("nvidia/sm_86.cubin");
    let patch = Patch::new().registers(64);
    criterion.bench_function("cubin/patch", |bencher| {
        bencher.iter(|| Cubin::parse(&file).unwrap().patch("saxpy", &patch).unwrap().bytes.len())
    });
    criterion.bench_function("cubin/pack", |bencher| {
        bencher.iter(|| {
            let mut pack = Pack::new();
            pack.add("", &file).and_then(|()| pack.finish()).unwrap()
        })
    });
}

fn libraries(criterion: &mut Criterion) {
    let prune = Prune::new().keep(["sm_86".parse().unwrap()]).threads(NonZeroUsize::MIN);
    let replace = Replace::new(0, "", &fixture("nvidia/sm_86.cubin")).unwrap();
    let replace = replace.threads(NonZeroUsize::MIN);
    for count in [100, 1000] {
        let fatbins = fixture("nvidia/zstd.fatbin").repeat(count);
        let file = build::host(&[(".nv_fatbin", Some(&fatbins))]);
        let mut group = criterion.benchmark_group(format!("{count} zstd fatbins"));
        group.throughput(Throughput::Bytes(file.len() as u64)).sample_size(10);
        group.bench_function("prune", |bencher| bencher.iter(|| prune.bytes("", &file).unwrap()));
        group.bench_function("replace", |it| it.iter(|| replace.bytes("", &file).unwrap()));
    }
}

criterion_group!(benches, images, libraries);
criterion_main!(benches);
