//! `dot`. The elements are small whole numbers, so every order of summing gives the same result.

mod einsum;

use axisfuse::{
    ErrorKind,
    prelude::*,
    tuning::{Isa, Path, Tuning},
};

use super::assert_refused;
use crate::common::*;

fn whole(shape: &[usize], seed: u64) -> Model<f32> {
    Model::<i8>::random(shape, seed).map(|x| f32::from(x % 8))
}

fn matrix<const N: usize>(shape: [usize; N], seed: u64) -> Tensor<f32, N> {
    Tensor::from_vec(shape, whole(&shape, seed).data).unwrap()
}

/// The same product, without `dot`.
fn by_sums(a: View<'_, f32, 2>, b: View<'_, f32, 2>) -> Tensor<f32, 2> {
    let element = |[i, j]: [usize; 2]| (0..b.shape()[0]).map(|k| a[[i, k]] * b[[k, j]]).sum();
    Tensor::from_fn([a.shape()[0], b.shape()[1]], element)
}

#[test]
fn batches_with_any_strides_match_an_index_loop() {
    let extents = (shapes(0..=2, 6), shapes(3..=3, 1200), 0..16u8);
    let places = [placement(), placement(), placement()];
    property(30, (extents, places, orders()), |((batch, mkn, ones), places, order)| {
        let factor = |seed: u64, tail: &[usize]| {
            let extent =
                |axis| if ones >> (2 * seed + axis as u64) & 1 == 1 { 1 } else { batch[axis] };
            whole(&(0..batch.len()).map(extent).chain(tail.to_vec()).collect::<Vec<_>>(), seed)
        };
        let (a, b, rank) = (factor(0, &mkn[..2]), factor(1, &mkn[1..]), batch.len());
        let mut shape: Vec<_> = (0..rank).map(|axis| a.shape[axis].max(b.shape[axis])).collect();
        shape.extend([mkn[0], mkn[2]]);
        let expected = Model::from_fn(&shape, |at| {
            let of = |m: &Model<f32>, i, j| m.at(&[&at[..rank], &[i, j]].concat());
            (0..mkn[1]).map(|k| of(&a, at[rank], k) * of(&b, k, at[rank + 1])).sum::<f32>()
        });
        let (a, b) = (Buffer::of(&a, &places[0]), Buffer::of(&b, &places[1]));
        let order = order_of(&order, rank + 2);
        let product = a.view().dot(b.view()).permute(&signed(&order)).unwrap();
        check(product, &expected.permute(&order), &places[2]);
    });
}

#[test]
fn vectors_lose_their_axis() {
    let (m, u, v) = (
        Tensor::from([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]),
        Tensor::from([1.0, -2.0]),
        Tensor::from([2.0, 0.0, 1.0f64]),
    );
    assert_eq!(m.dot(&v).to_tensor(), Tensor::from([5.0, 14.0]));
    assert_eq!(u.dot(&m).to_tensor(), Tensor::from([-7.0, -8.0, -9.0]));
    assert_eq!(v.dot(v.flip::<0>()).to_tensor()[[]], 4.0);
    let defined =
        [m.dot(&v).plan().eval(0, 1), u.dot(&m).plan().eval(0, 2), v.dot(&v).plan().eval(0, 0)];
    assert_eq!(defined, [14.0, -9.0, 5.0]);
}

#[test]
fn ranks_mix_as_in_numpy() {
    let (x, w, v) = (matrix([2, 3, 4, 5], 1), matrix([5, 4], 2), matrix([4], 3));
    let rows = by_sums(x.reshape([24, 5]).to_tensor().view(), w.view());
    assert_eq!(x.dot(&w).to_tensor(), rows.reshape([2, 3, 4, 4]).to_tensor());
    assert_eq!(w.dot(&x).to_tensor(), w.broadcast([2, 3, 5, 4]).dot(&x).to_tensor());
    assert_eq!(
        v.dot(&x).to_tensor(),
        v.reshape([1, 1, 1, 4]).dot(&x).reshape([2, 3, 5]).to_tensor()
    );
    assert_eq!(x.dot(&w).dot(&v).to_tensor(), rows.dot(&v).reshape([2, 3, 4]).to_tensor());
    let three = matrix([3, 5, 2], 4);
    assert_eq!(x.dot(&three).to_tensor(), x.dot(three.insert_axis::<0>()).to_tensor());
    assert_eq!(x.dot(&three).plan().eval(23, 1), x.dot(&three).to_tensor()[[1, 2, 3, 1]]);
    let dynamic: DynTensor<f32> = x.try_reshape(&[6, 4, 5]).unwrap().dot(&w).to_tensor();
    assert_eq!(dynamic.as_slice(), rows.as_slice());
}

#[test]
fn the_released_bounds_imply_what_they_did() {
    use axisfuse::{bounds::DotElement, rank::DotRank};
    fn corner<T: DotElement, const N: usize>(a: &Tensor<T, N>) -> impl Send + Sync + PartialEq<T>
    where
        Rank<N>: DotRank<Rank<N>, Product = Rank<N>>,
    {
        a.dot(a).to_tensor().as_slice()[0].sqrt() + T::one()
    }
    assert!(corner(&Tensor::full([4, 4], 3.0f32)) == 7.0);
}

#[test]
fn empty_products_are_zero_or_empty() {
    let (a, b) = (Tensor::<f32, 2>::zeros([3, 0]), Tensor::<f32, 2>::zeros([0, 2]));
    assert_eq!((a.dot(&b) + 1.0).to_tensor(), Tensor::full([3, 2], 1.0));
    assert_eq!(b.dot(&matrix([2, 5], 1)).to_tensor().shape(), [0, 5]);
}

#[test]
fn products_nest_in_each_other_and_in_other_nodes() {
    let (a, b, c) = (matrix([12, 20], 1), matrix([20, 9], 2), matrix([9, 9], 3));
    let (ab, v) = (by_sums(a.view(), b.view()), matrix([9], 4));
    let twisted = a.transpose().reshape([12, 20]);
    let wanted = by_sums(twisted.to_tensor().view(), b.view());
    for tuning in tunings() {
        tuning.scope(|| {
            assert_eq!(a.dot(&b).dot(&c).to_tensor(), by_sums(ab.view(), c.view()));
            assert_eq!((&a * 2.0).dot(-&b).to_tensor(), (&ab * -2.0).to_tensor());
            assert_eq!(twisted.dot(&b).to_tensor(), wanted);
            let centred = a.dot(&b) - a.dot(&b).max_axis::<1>().keep_axes();
            assert_eq!(centred.to_tensor(), (&ab - ab.max_axis::<1>().keep_axes()).to_tensor());
            assert_eq!(a.dot(&b).sum(), ab.sum());
            let repeated = v.broadcast([3, 9]);
            assert_eq!(repeated.dot(&c).to_tensor(), v.dot(&c).broadcast([3, 9]).to_tensor());
        });
    }
    assert_eq!(a.dot(&b).sum_axis::<0>().plan().eval(0, 4), ab.index_axis::<1>(4).sum());

    let mut dst = ab.clone();
    dst += a.dot(&b);
    assert_eq!(dst, (&ab * 2.0).to_tensor());
    Prepared::new(&dst, a.dot(&b)).unwrap().try_assign(&mut dst, a.dot(&b)).unwrap();
    assert_eq!(dst, ab);
}

#[test]
fn a_transposed_operand_is_not_copied() {
    let a = matrix([70, 80], 1);
    for isa in Isa::available().skip(1) {
        let tuning = Tuning::default().isa(isa);
        let strided = tuning.scope(|| a.transpose().dot(&a).to_tensor()).1;
        let computed = tuning.scope(|| a.transpose().abs().dot(&a).to_tensor()).1;
        assert!(!strided.took(Path::Transposed) && computed.took(Path::Transposed));
    }
}

#[cfg(feature = "rayon")]
#[test]
fn threads_share_a_product() {
    let (a, b) = (matrix([3, 37, 20], 1), matrix([1, 20, 41], 2));
    let mut dst = Tensor::zeros([3, 37, 41]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(|| Tuning::default().threads_from(1).scope(|| dst.par_assign((-&a).dot(&b))));
    assert_eq!(dst, (-a.dot(&b)).to_tensor());
}

#[test]
fn mismatches_are_refused() {
    let (a, b) = (matrix([2, 3, 4], 1), matrix([3, 4, 5], 2));
    let message = "dot: shapes [2, 3, 4] and [2, 3, 4] differ on the summed axis, 4 against 3";
    assert_refused(a.dot(&a), [2, 3, 4], (ErrorKind::Shape, message));
    let message = "dot's batch axes: shapes [2] and [3] differ on axis 0, and neither extent is 1";
    assert_refused(a.dot(&b), [2, 3, 5], (ErrorKind::Shape, message));
    for (left, right) in [(&[][..], &[][..]), (&[], &[2, 2]), (&[2], &[])] {
        let error = constant(left, 1.0f32).dot(constant(right, 1.0)).try_shape().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Axis);
    }
    let one = matrix([1, 1], 3);
    let (tall, wide) = (one.broadcast([1 << 30, 1]), one.broadcast([1, 1 << 30]));
    assert!(matches!(
        tall.dot(wide).try_to_tensor().unwrap_err().kind(),
        ErrorKind::Alloc | ErrorKind::Overflow
    ));
    let labels = Tensor::from([0, 4]);
    let message = "one_hot: index 4 at [1] is out of range for 4 classes";
    assert_refused(
        labels.one_hot::<f32>(4).dot(b.index_axis::<0>(0)),
        [2, 5],
        (ErrorKind::Index, message),
    );
}

#[test]
fn long_dot_products_have_the_same_bits_wherever_their_rows_start() {
    for (isa, len) in Isa::available().flat_map(|isa| [128, 143, 200].map(|len| (isa, len))) {
        let (m, v) = (matrix([5, len], 1), matrix([len], 2));
        // Between NaNs, so that a lane beyond either end would show.
        let dots = |offset: usize, scale: f32| {
            let placed = |values: &[f32]| {
                let scaled: Vec<_> = values.iter().map(|x| x * scale).collect();
                [&[f32::NAN; 16][..offset], &scaled, &[f32::NAN; 16]].concat()
            };
            let (rows, vector) = (placed(m.as_slice()), placed(v.as_slice()));
            let rows = View::from_slice([5, len], &rows[offset..][..5 * len]).unwrap();
            let vector = View::from_slice([len], &vector[offset..][..len]).unwrap();
            Tuning::default().isa(isa).scope(|| rows.dot(vector).to_tensor()).0
        };
        let exact = Tensor::from_fn([5], |[i]| (0..len).map(|k| m[[i, k]] * v[[k]]).sum::<f32>());
        for offset in 0..16 {
            assert_eq!(dots(offset, 1.0), exact, "{isa:?}, {len} at {offset}");
            assert_eq!(dots(offset, 0.37), dots(0, 0.37), "{isa:?}, {len} at {offset}");
        }
    }
}
