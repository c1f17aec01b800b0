//! The overlap of two complex matrix-product states, checked against their full state vectors.
//!
//! A state of `n` spins has `2^n` amplitudes. As a matrix-product state it is one small tensor for each
//! spin, with the axes (left bond, spin, right bond), and an overlap takes time linear in `n`.

use axisfuse::prelude::*;
use num_complex::Complex64;

const SPINS: usize = 14;

type State = Vec<Tensor<Complex64, 3>>;

/// An arbitrary state, whose bonds have extent 1 at both ends and `bond` between.
fn state(bond: usize, seed: f64) -> State {
    let extent = |cut: usize| if cut == 0 || cut == SPINS { 1 } else { bond };
    let site = |site: usize| {
        Tensor::from_fn([extent(site), 2, extent(site + 1)], |[left, spin, right]| {
            let k = (((site * bond + left) * 2 + spin) * bond + right) as f64;
            Complex64::from_polar((2.0 * bond as f64).powf(-0.5), seed * k * k)
        })
    };
    (0..SPINS).map(site).collect()
}

/// `<bra|ket>`, from left to right. The conjugates are never stored, and `einsum!` picks which two of
/// its three operands to multiply first.
fn overlap(bra: &State, ket: &State) -> Complex64 {
    let mut so_far = Tensor::full([1, 1], Complex64::ONE);
    for (a, b) in bra.iter().zip(ket) {
        so_far = einsum!("i j, i s k, j s l -> k l", &so_far, a.conj(), b).to_tensor();
    }
    so_far[[0, 0]]
}

/// Every amplitude, by plain loops.
fn amplitudes(state: &State) -> Vec<Complex64> {
    let amplitude = |spins: usize| {
        let mut row = vec![Complex64::ONE];
        for (k, site) in state.iter().enumerate() {
            let next = |right| {
                (0..row.len()).map(|left| row[left] * site[[left, spins >> k & 1, right]]).sum()
            };
            row = (0..site.shape()[2]).map(next).collect();
        }
        row[0]
    };
    (0..1 << SPINS).map(amplitude).collect()
}

fn main() {
    let (bra, ket) = (state(6, 0.37), state(9, 0.91));
    let found = overlap(&bra, &ket);
    let pairs = amplitudes(&bra).into_iter().zip(amplitudes(&ket));
    let expected: Complex64 = pairs.map(|(a, b)| a.conj() * b).sum();
    println!("overlap of two states of {SPINS} spins: {found:.6e}");
    println!("from all {} amplitudes:         {expected:.6e}", 1 << SPINS);
    assert!((found - expected).norm() < 1e-10 * expected.norm());
}
