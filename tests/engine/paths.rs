//! Which of the engine's paths an assignment takes.

use axisfuse::{
    prelude::*,
    tuning::{Isa, Path, Report, Tuning},
};

use crate::common::*;

fn permuting<T: Sample>(tuning: Tuning, shape: &[usize], order: &[isize]) -> Report {
    let source = Model::<T>::random(shape, 1);
    let (result, report) = tuning.scope(|| source.view().permute(order).unwrap().to_tensor());
    let order: Vec<usize> = order.iter().map(|&axis| axis as usize).collect();
    assert!(result.view() == source.permute(&order).view(), "{shape:?} {order:?} {tuning:?}");
    report
}

fn vector_tunings() -> impl Iterator<Item = Tuning> {
    Isa::available().filter(|&isa| isa != Isa::Portable).map(|isa| Tuning::default().isa(isa))
}

#[test]
fn the_fastest_instruction_set_is_the_default_and_a_scope_overrides_it() {
    if std::env::var_os("AXISFUSE_ISA").is_none() {
        assert_eq!(Some(Isa::active()), Isa::available().last());
    }
    let outside = Isa::active();
    for isa in Isa::available() {
        assert_eq!(Tuning::default().isa(isa).scope(Isa::active).0, isa);
    }
    assert_eq!(Isa::active(), outside);
}

#[test]
fn every_element_size_is_transposed_in_registers() {
    for tuning in vector_tunings() {
        let runs = [
            permuting::<u8>,
            permuting::<u16>,
            permuting::<f32>,
            permuting::<f64>,
            permuting::<u128>,
        ];
        for run in runs {
            let report = run(tuning.tile_bytes(8192), &[70, 9, 90], &[2, 1, 0]);
            assert!(report.took(Path::Transposed) && report.took(Path::Tiled), "{report:?}");
        }
        // A short kept axis makes a wider element, and tiny axes combine into sides.
        assert!(permuting::<u8>(tuning, &[50, 60, 4], &[1, 0, 2]).took(Path::Transposed));
        assert!(
            permuting::<f32>(tuning, &[2; 10], &[9, 8, 7, 6, 5, 4, 3, 2, 1, 0])
                .took(Path::Transposed)
        );
    }
}

#[test]
fn an_axis_that_either_side_could_take_goes_to_the_one_that_needs_it() {
    for tuning in vector_tunings() {
        let report = permuting::<u8>(tuning, &[3, 32, 30, 10], &[3, 0, 2, 1]);
        assert!(report.took(Path::Transposed), "{tuning:?}");
    }
}

#[test]
fn extents_2_to_16_use_vector_kernels_in_both_directions() {
    for tuning in vector_tunings() {
        for run in [permuting::<u8>, permuting::<u16>, permuting::<f32>, permuting::<f64>] {
            for shape in (2..=16).flat_map(|short| [[short, 1000], [1000, short]]) {
                let report = run(tuning, &shape, &[1, 0]);
                assert!(
                    report.took(Path::Shuffled) || report.took(Path::Transposed),
                    "{shape:?}: {report:?}"
                );
            }
        }
    }
}

#[test]
fn a_batch_of_small_matrices_is_shuffled() {
    for tuning in vector_tunings() {
        for run in [permuting::<u8>, permuting::<u16>, permuting::<f32>, permuting::<f64>] {
            for shape in [[1000, 3, 3], [1000, 5, 5], [1000, 3, 7]] {
                let report = run(tuning, &shape, &[0, 2, 1]);
                assert!(
                    report.took(Path::Shuffled) && !report.took(Path::Transposed),
                    "{shape:?}: {report:?}"
                );
            }
        }
    }
}

#[test]
fn elements_with_padding_never_reach_the_byte_kernels() {
    for tuning in tunings() {
        for shape in [[300, 300], [3, 3000]] {
            let report = permuting::<Padded>(tuning, &shape, &[1, 0]);
            assert!(
                ![Path::Transposed, Path::Shuffled, Path::Streamed]
                    .iter()
                    .any(|&path| report.took(path)),
                "{report:?}"
            );
        }
    }
}

#[test]
fn streaming_follows_its_threshold_and_spares_compound_assignment() {
    let bytes = 101 * 103 * 4;
    assert!(
        permuting::<f32>(Tuning::default().stream_from(bytes), &[101, 103], &[1, 0])
            .took(Path::Streamed)
    );
    assert!(
        !permuting::<f32>(Tuning::default().stream_from(bytes + 1), &[101, 103], &[1, 0])
            .took(Path::Streamed)
    );

    let (a, mut dst) = (Tensor::full([101, 103], 1.0f32), Tensor::zeros([103, 101]));
    assert!(
        !Tuning::default().stream_from(0).scope(|| dst += a.transpose()).1.took(Path::Streamed)
    );
}

#[test]
fn swaps_that_cancel_end_as_a_plain_copy() {
    let a = Tensor::<f32, 3>::zeros([10, 20, 30]);
    let chain = a.swapaxis::<0, 1>().swapaxis::<1, 2>().permute(perm![2, 0, 1]);
    let report = Tuning::default().scope(|| chain.to_tensor()).1;
    assert!(report.took(Path::Contiguous) && !report.took(Path::Transposed), "{report:?}");
}

#[test]
fn a_reshape_gathers_only_where_strides_cannot_express_it() {
    let a = Tensor::<f32, 2>::zeros([60, 70]);
    let (_, report) = Tuning::default().scope(|| a.reshape([70, 60]).transpose().to_tensor());
    assert!(!report.took(Path::Gathered), "{report:?}");
    let (_, report) =
        Tuning::default().scope(|| a.transpose().reshape([7, 600]).transpose().to_tensor());
    assert!(!report.took(Path::Gathered), "{report:?}");
    let (_, report) =
        Tuning::default().scope(|| a.transpose().reshape([60, 70]).transpose().to_tensor());
    assert!(report.took(Path::Gathered) && !report.took(Path::Evaluated), "{report:?}");
}

#[derive(Clone, Copy)]
struct Ramp;

impl CustomNode<2> for Ramp {
    type Elem = f32;

    fn shape(&self) -> [usize; 2] {
        [200, 300]
    }

    fn eval(&self, i: usize, j: usize) -> f32 {
        (i + j) as f32
    }
}

#[test]
fn a_custom_node_leaves_its_neighbours_tiled() {
    let a = Tensor::<f32, 2>::zeros([300, 200]);
    for tuning in vector_tunings() {
        let (_, report) = tuning.scope(|| (a.transpose() + custom(Ramp)).to_tensor());
        assert!(
            [Path::Evaluated, Path::Transposed, Path::Tiled].iter().all(|&path| report.took(path)),
            "{report:?}"
        );
    }
}

#[test]
fn large_copies_are_swept_unless_a_side_is_short() {
    for tuning in vector_tunings().map(|tuning| tuning.stream_from(0)) {
        for run in [permuting::<f32>, permuting::<f64>, permuting::<u128>] {
            assert!(run(tuning, &[48, 301], &[1, 0]).took(Path::Swept));
            assert!(run(tuning, &[3, 48, 7, 35], &[0, 3, 2, 1]).took(Path::Swept));
        }
        // Rows that collide, that differ in alignment, and that the carries take in two shares.
        for shape in [[48, 1024], [301, 301], [257, 1000]] {
            assert!(permuting::<f32>(tuning, &shape, &[1, 0]).took(Path::Swept));
        }
        assert!(permuting::<u8>(tuning, &[192, 4096], &[1, 0]).took(Path::Swept));
        assert!(permuting::<u16>(tuning, &[259, 70, 2], &[1, 0, 2]).took(Path::Swept));
        for shape in [[7, 9001], [9001, 7]] {
            let report = permuting::<f32>(tuning, &shape, &[1, 0]);
            assert!(report.took(Path::Streamed) && !report.took(Path::Swept), "{report:?}");
        }
    }
}
