//! The GPUs that people name by product, and their targets.

use alloc::string::String;
use alloc::vec::Vec;

/// A target and its products, in lower case and without spaces. A final `*` matches any digits
/// and letters that follow a digit. The first match wins, so exceptions come before their series.
#[rustfmt::skip]
const PRODUCTS: &[(&str, &str)] = &[
    ("sm_30", "k10 gtx680 gtx770"),
    ("sm_35", "k20 k20x k40 gtx780 gtx780ti"),
    ("sm_37", "k80"),
    ("sm_50", "m10 gtx750 gtx750ti"),
    ("sm_52", "m4 m40 m60 gtx950 gtx960 gtx970 gtx980 gtx980ti"),
    ("sm_53", "jetsonnano jetsontx1"),
    ("sm_60", "p100 gp100"),
    ("sm_61", "p4 p40 titanxp gtx10*"),
    ("sm_62", "jetsontx2"),
    ("sm_70", "v100 v100s gv100 titanv"),
    ("sm_72", "xavier jetsonxavier jetsonagxxavier"),
    ("sm_75", "t4 t4g titanrtx gtx16* rtx206* rtx207* rtx208* quadrortx4000 quadrortx5000 quadrortx6000 quadrortx8000"),
    ("sm_80", "a100 a30 a800"),
    ("sm_86", "a2 a10 a10g a16 a40 rtx2050 rtx305* rtx306* rtx307* rtx308* rtx309*"),
    ("sm_86", "a2000 a4000 a4500 a5000 a6000 rtxa2000 rtxa4000 rtxa4500 rtxa5000 rtxa6000"),
    ("sm_87", "orin jetsonorin jetsonagxorin jetsonorinnano jetsonorinnx"),
    ("sm_89", "l4 l20 l40 l40s rtx405* rtx406* rtx407* rtx408* rtx409*"),
    ("sm_89", "rtx2000ada rtx4000ada rtx4500ada rtx5000ada rtx6000ada"),
    ("sm_90", "h100 h20 h200 h800 gh200"),
    ("sm_100", "b100 b200 gb200"),
    ("sm_103", "b300 gb300"),
    ("sm_110", "thor jetsonthor jetsonagxthor"),
    ("sm_120", "rtx505* rtx506* rtx507* rtx508* rtx509* rtxpro4000 rtxpro4500 rtxpro5000 rtxpro6000"),
    ("sm_121", "gb10 dgxspark"),
    ("gfx803", "mi6 mi8 rx470 rx480 rx570 rx580 rx590"),
    ("gfx900", "mi25 vega56 vega64 rxvega56 rxvega64"),
    ("gfx906", "mi50 mi60 vii provii"),
    ("gfx908", "mi100"),
    ("gfx90a", "mi200 mi210 mi250 mi250x"),
    ("gfx942", "mi300 mi300a mi300x mi308x mi325 mi325x"),
    ("gfx950", "mi350 mi350x mi355 mi355x"),
    ("gfx1010", "rx560* rx570*"),
    ("gfx1012", "rx550*"),
    ("gfx1030", "rx680* rx690* rx695* w6800 prow6800 v620 prov620"),
    ("gfx1031", "rx670* rx675*"),
    ("gfx1032", "rx660* rx665* w6600 prow6600"),
    ("gfx1033", "steamdeck"),
    ("gfx1034", "rx640* rx650*"),
    ("gfx1035", "680m"),
    ("gfx1100", "rx790* w7800 w7900 prow7800 prow7900"),
    ("gfx1101", "rx7700 rx7700xt rx780* w7700 prow7700 v710 prov710"),
    ("gfx1102", "rx760* rx7700s w7500 w7600 prow7500 prow7600"),
    ("gfx1103", "760m 780m"),
    ("gfx1150", "880m 890m strixpoint"),
    ("gfx1151", "8050s 8060s strixhalo"),
    ("gfx1200", "rx906*"),
    ("gfx1201", "rx907* r9700 aipror9700"),
];

/// Words of a full product name that do not change the target.
const NOISE: &[&str] = &[
    "nvidia",
    "geforce",
    "tesla",
    "amd",
    "radeon",
    "instinct",
    "pcie",
    "sxm",
    "sxm2",
    "sxm4",
    "sxm5",
    "nvl",
    "hbm3",
    "hbm3e",
    "oam",
    "laptop",
    "gpu",
    "generation",
    "graphics",
];

/// The target of a product, typed as `h100` or as the driver names it: `NVIDIA A100-SXM4-80GB`.
pub(crate) fn target_of(product: &str) -> Option<&'static str> {
    let product = product.to_ascii_lowercase();
    let is_memory =
        |word: &str| word.strip_suffix("gb").is_some_and(|it| it.parse::<u16>().is_ok());
    let words: Vec<&str> = product.split([' ', '-', '_']).collect();
    let name: String =
        words.into_iter().filter(|it| !NOISE.contains(it) && !is_memory(it)).collect();
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(series) => name.strip_prefix(series).is_some_and(|rest| {
            rest.starts_with(|it: char| it.is_ascii_digit())
                && rest.bytes().all(|it| it.is_ascii_alphanumeric())
        }),
        None => pattern == name,
    };
    PRODUCTS
        .iter()
        .find(|(_, products)| products.split(' ').any(matches))
        .map(|(target, _)| *target)
}
