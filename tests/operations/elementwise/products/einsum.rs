//! `einsum!` and `try_einsum`, against loops over every index.

use axisfuse::{
    ErrorKind,
    bounds::Factor,
    prelude::*,
    tuning::{Isa, Tuning},
};

use super::{assert_refused, by_sums, matrix};
use crate::common::*;

/// A Gaussian integer, whose sums are exact.
type Exact = (i64, i64);

trait Number: Factor + PartialEq + std::fmt::Debug {
    const COMPLEX: bool = false;
    fn of(exact: Exact) -> Self;
}

macro_rules! numbers {
    ($($T:ty),*) => {$(
        impl Number for $T {
            fn of((re, _): Exact) -> Self {
                re as Self
            }
        }
    )*};
}
numbers!(f32, f64, i8, u64);

#[cfg(feature = "half")]
impl Number for half::f16 {
    fn of((re, _): Exact) -> Self {
        Self::from_f32(re as f32)
    }
}

#[cfg(feature = "num-complex")]
impl<T: Number> Number for num_complex::Complex<T>
where
    Self: Factor,
{
    const COMPLEX: bool = true;

    fn of((re, im): Exact) -> Self {
        Self::new(T::of((re, 0)), T::of((im, 0)))
    }
}

/// Terms of axis numbers, of which the last is the result's.
#[derive(Debug)]
struct Case {
    terms: Vec<Vec<usize>>,
    extents: Vec<usize>,
}

impl Case {
    fn parse(pattern: &str, extents: &[usize]) -> Self {
        let term = |term: &str| term.bytes().map(|letter| usize::from(letter - b'a')).collect();
        Self {
            terms: pattern.replace("->", ",").split(',').map(term).collect(),
            extents: extents.into(),
        }
    }

    fn draw(dice: &mut Dice, operands: usize, work: usize) -> Self {
        const EXTENTS: [usize; 16] = [1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 24, 33, 50, 131];
        let count = 1 + dice.below(6);
        let mut extents: Vec<_> =
            (0..count).map(|_| if dice.one_in(60) { 0 } else { dice.pick(&EXTENTS) }).collect();
        while extents.iter().map(|&it| it.max(1)).product::<usize>() > work {
            let longest = extents.iter_mut().max().unwrap();
            *longest = longest.div_ceil(2);
        }
        let mut terms = Vec::new();
        for _ in 0..operands {
            let mut term = dice.order(count);
            term.retain(|_| !dice.one_in(3));
            if let Some(&axis) = term.first().filter(|&&it| extents[it] < 6 && dice.one_in(6)) {
                term.push(axis);
            }
            terms.push(term);
        }
        let mut result = dice.order(count);
        result.retain(|axis| terms.iter().flatten().any(|it| it == axis) && !dice.one_in(3));
        terms.push(result);
        Self { terms, extents }
    }

    fn pattern(&self) -> String {
        let spell =
            |term: &Vec<usize>| term.iter().map(|&axis| char::from(b'a' + axis as u8)).collect();
        let terms: Vec<String> = self.terms.iter().map(spell).collect();
        format!("{}->{}", terms[..terms.len() - 1].join(","), terms[terms.len() - 1])
    }

    fn shape(&self, term: &[usize]) -> Vec<usize> {
        term.iter().map(|&axis| self.extents[axis]).collect()
    }

    fn expected(&self, operands: &[Model<Exact>]) -> Model<Exact> {
        let result = self.terms.last().unwrap();
        let mut sums = Model::from_fn(&self.shape(result), |_| (0, 0));
        let position = |term: &[usize], at: &[usize]| {
            term.iter().fold(0, |k, &it| k * self.extents[it] + at[it])
        };
        let is_used = |axis| self.terms.iter().flatten().any(|&it| it == axis);
        let loops: Vec<_> = (0..self.extents.len())
            .map(|it| if is_used(it) { self.extents[it] } else { 1 })
            .collect();
        indices(&loops, |at| {
            let factors = operands
                .iter()
                .zip(&self.terms)
                .map(|(model, term)| model.data[position(term, at)]);
            let (re, im) = factors.reduce(|(a, b), (c, d)| (a * c - b * d, a * d + b * c)).unwrap();
            let sum = &mut sums.data[position(result, at)];
            *sum = (sum.0 + re, sum.1 + im);
        });
        sums
    }

    /// With the layouts that `place` gives, on every instruction set, and in blocks of several sizes.
    fn check<T: Number>(&self, place: &mut dyn FnMut(usize) -> Placement) {
        let model = |(seed, term): (usize, &Vec<usize>)| {
            let exact = |x: i8| (i64::from(x % 4), i64::from(x / 4 % 3) * i64::from(T::COMPLEX));
            Model::<i8>::random(&self.shape(term), seed as u64).map(exact)
        };
        let models: Vec<_> =
            self.terms[..self.terms.len() - 1].iter().enumerate().map(model).collect();
        let mut lay_out = |model: &Model<Exact>| {
            let zeros = Model::from_fn(&model.shape, |_| 0u8);
            let places = Buffer::of(&zeros, &place(model.shape.len()));
            let (mut data, mut values) =
                (vec![T::of((77, 0)); places.data.len()], model.data.iter());
            indices(&model.shape, |at| data[places.position(at)] = T::of(*values.next().unwrap()));
            (places, data)
        };
        let buffers: Vec<_> = models.iter().map(&mut lay_out).collect();
        let views: Vec<_> = buffers
            .iter()
            .map(|(it, data)| {
                DynView::with_strides(&it.shape, &it.strides, it.offset, data).unwrap()
            })
            .collect();
        let expected = self.expected(&models);
        let (to, wanted) = lay_out(&expected);

        let product = try_einsum(&self.pattern(), &views[..]).unwrap();
        assert_eq!(product.shape(), expected.shape, "{self:?}");
        if let Some(&last) = expected.data.last() {
            let columns = expected.shape.last().copied().unwrap_or(1);
            let defined = product.plan().eval(expected.data.len() / columns - 1, columns - 1);
            assert_eq!(defined, T::of(last), "{self:?}");
        }
        for base in Isa::available().map(|isa| Tuning::default().isa(isa)) {
            for tuning in [base, base.tile_bytes(100), base.tile_bytes(1500).stream_from(0)] {
                let mut data = vec![T::of((77, 0)); wanted.len()];
                let mut dst =
                    DynViewMut::with_strides(&to.shape, &to.strides, to.offset, &mut data).unwrap();
                tuning.scope(|| dst.assign(product));
                assert!(data == wanted, "{} {self:?} {tuning:?}", self.pattern());
            }
        }
    }
}

fn random_patterns<T: Number>(cases: u32) {
    for seed in 0..scaled(cases) {
        let dice = &mut Dice::new(seed.into());
        let operands = dice.pick(&[1, 2, 2, 2, 2, 2, 3, 4, 10]);
        let case = Case::draw(dice, operands, if operands > 4 { 30 } else { 20_000 });
        case.check::<T>(&mut |rank| dice.placement(rank));
    }
}

/// Dense operands with one long axis, in any order, and at least one of them read only once.
fn random_single_reads<T: Number>(cases: u32) {
    let lanes = 64 / size_of::<T>();
    for seed in 0..scaled(cases / 4) {
        let dice = &mut Dice::new(seed.into());
        let mut extents: Vec<_> = (0..3).map(|_| dice.pick(&[1, 2, 3, 5, 9])).collect();
        extents.push(dice.pick(&[lanes + 1, 4 * lanes, 16 * lanes, 17 * lanes + 1]));
        let mut terms = vec![vec![0, 1, 2, 3], vec![], vec![]];
        for axis in 0..4 {
            dice.pick(&[&[1][..], &[1], &[2], &[1, 2]]).iter().for_each(|&t| terms[t].push(axis));
        }
        for term in terms[1..].iter_mut().filter(|term| term.len() > 1) {
            let (by, last) = (dice.pick(&[0, 1]), term.len() - dice.pick(&[0, 1]));
            term[..last].rotate_right(by);
            if dice.one_in(3) {
                term.reverse();
            }
        }
        terms.swap(0, dice.pick(&[0, 1]));
        Case { terms, extents }.check::<T>(&mut |_| Placement::default());
    }
}

/// Each kernel, with every count of rows and of lanes up to beyond a tile.
fn tile_edges<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let widths = (1..=5)
        .flat_map(|registers| [registers * lanes - 1, registers * lanes, registers * lanes + 1]);
    let sizes = [1, 2, 3]
        .into_iter()
        .chain(widths)
        .flat_map(|width| (1..=9).map(move |rows| [rows, 5, width]));
    for extents in thinned(sizes) {
        for pattern in ["ab,bc->ac", "abc,bc->ac", "ac,c->a", "abc,cb->ca"] {
            Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
        }
    }
}

/// A factor that is read once, first or second, with every remainder of its streams and of its registers.
fn single_reads<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let widths = [4 * lanes, 5 * lanes - 1, 16 * lanes, 17 * lanes + 1, 65 * lanes + 3];
    let sizes =
        widths.into_iter().flat_map(|width| [1, 4, 5, 6, 7, 45].map(|rows| [rows, 3, width, 2]));
    for extents in thinned(sizes) {
        for pattern in [
            "ac,c->a",
            "ac,ac->a",
            "a,ac->c",
            "abc,bc->ba",
            "ba,abc->bc",
            "ab,abc->c",
            "abc,abc->",
            "ab,abc->ac",
            "ba,bac->cb",
            "dabc,bdc->ad",
            "abc,cb->a",
            "bac,cb->ba",
        ] {
            let mut case = Case::parse(pattern, &extents);
            for _ in 0..2 {
                case.check::<T>(&mut |_| Placement::default());
                case.terms.swap(0, 1);
            }
        }
    }
}

/// Both factors lie along the terms, or a small one is packed so, with every remainder of a tile.
fn thin_products<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let sizes = (2..=7).flat_map(|few| {
        (0..4).map(move |more| [few + more * 3, few, (12 + few) * lanes + more - 1, 2 + more % 2])
    });
    for extents in thinned(sizes) {
        for pattern in ["ac,bc->ab", "bc,ac->ab", "ac,cb->ba", "dac,dbc->abd", "adc,dbc->ab"] {
            Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
        }
    }
}

/// A vector by a matrix whose rows fill at most a register, with every remainder of its terms.
fn narrow_rows<T: Number>() {
    let widths = [2, 3, 16 / size_of::<T>() + 1, 64 / size_of::<T>()];
    let sizes =
        widths.into_iter().flat_map(|width| [5, 6, 7, 8, 131, 517].map(|terms| [3, terms, width]));
    for extents in thinned(sizes) {
        for pattern in ["ab,abc->ac", "abc,ba->ca", "ab,abc->c"] {
            Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
        }
    }
}

/// Tiles that are whole rows, with each count of terms, on one axis or two.
fn few_terms<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let widths = [lanes / 2 + 1, lanes + 1, 7 * lanes + 1, 8 * lanes, 17 * lanes - 1];
    let sizes = widths.into_iter().flat_map(|width| (2..=5).map(move |terms| [5, terms, width, 2]));
    for extents in thinned(sizes) {
        for pattern in ["ab,bc->ac", "dab,dcb->dca", "ab,dbc->dac", "db,abc->adc", "abd,dbc->ac"] {
            Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
        }
    }
}

/// Batches of one short row each, and terms that come a few at a time.
fn short_runs<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let widths = [lanes / 4 + 1, lanes, 2 * lanes - 1];
    let rows =
        widths.into_iter().flat_map(|width| (2..=5).map(move |terms| vec![37, terms, width]));
    let joined = [2, 3, 15].map(|terms| ("adb,bcd->ac", vec![65, terms, 67, 5]));
    for (pattern, extents) in thinned(rows.map(|it| ("ab,abc->ac", it)).chain(joined)) {
        Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
    }
}

/// A batch that is the last axis of some tensors, with every remainder of a tile along it, and of rows and columns.
fn woven_batches<T: Number>() {
    let lanes = 64 / size_of::<T>();
    let sizes =
        [lanes - 1, lanes, 2 * lanes + 1, 5 * lanes / 2 + 1].into_iter().flat_map(|batch| {
            (2..=5)
                .flat_map(move |rows| (5..=7).map(move |columns| [rows, 4 + rows, columns, batch]))
        });
    for extents in thinned(sizes) {
        for pattern in ["abd,bcd->acd", "cbd,bad->cad", "bad,dbc->dac", "dab,cbd->acd"] {
            Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
        }
    }
}

/// Those that are large enough for the kernels, with every kind of row.
fn outer_products<T: Number>() {
    let rows = (72 << 10) / size_of::<T>() / 3;
    let cases = [9, 16, 33, 67, 130].into_iter().flat_map(|width| {
        ["ac,ab->acb", "ab,ac->cab", "ba,c->bac", "a,abc->abc", "cba,abc->abc"]
            .map(|it| (it, [3, rows.div_ceil(width), width]))
    });
    for (pattern, extents) in thinned(cases) {
        Case::parse(pattern, &extents).check::<T>(&mut |_| Placement::default());
    }
}

macro_rules! of_each_type {
    ($($(#[$condition:meta])* $name:ident: $T:ty, $cases:literal;)*) => {$(
        $(#[$condition])*
        #[test]
        fn $name() {
            random_patterns::<$T>($cases);
            random_single_reads::<$T>($cases);
            tile_edges::<$T>();
            single_reads::<$T>();
            thin_products::<$T>();
            narrow_rows::<$T>();
            few_terms::<$T>();
            short_runs::<$T>();
            woven_batches::<$T>();
            outer_products::<$T>();
        }
    )*};
}
of_each_type! {
    floats_match_an_index_loop: f32, 600;
    doubles_match_an_index_loop: f64, 600;
    bytes_wrap_as_an_index_loop_does: i8, 100;
    words_wrap_as_an_index_loop_does: u64, 100;
    #[cfg(feature = "half")]
    halves_are_rounded_once: half::f16, 300;
    #[cfg(feature = "num-complex")]
    complex_floats_match_an_index_loop: num_complex::Complex<f32>, 300;
    #[cfg(feature = "num-complex")]
    complex_doubles_match_an_index_loop: num_complex::Complex<f64>, 300;
}

#[test]
fn large_products_are_cut_into_blocks() {
    let cases: [(&str, &[usize]); 10] = [
        ("abd,bcd->acd", &[23, 41, 19, 37]),
        ("bad,dbc->dac", &[31, 29, 33, 50]),
        ("ab,bc->ac", &[70, 45, 103]),
        ("ba,cb->ca", &[90, 37, 66]),
        ("abc,acd->abd", &[700, 4, 3, 4]),
        ("abc,acd->abd", &[150, 7, 5, 11]),
        ("ab,bc->ac", &[9, 17, 256]),
        ("ab,cb->ac", &[5000, 3, 3]),
        ("ab,cb->ac", &[5, 9000, 3]),
        ("adbe,cdf->bacef", &[3, 12, 5, 7, 6, 12]),
    ];
    for (pattern, extents) in thinned(cases) {
        Case::parse(pattern, extents).check::<f64>(&mut |_| Placement::default());
    }
}

#[test]
fn both_notations_give_the_rank_in_the_type() {
    let (a, b, v) = (matrix([3, 4], 1), matrix([4, 5], 2), matrix([4], 3));
    let ab = by_sums(a.view(), b.view());
    assert_eq!(einsum!("ij,jk->ik", &a, &b).to_tensor(), ab);
    assert_eq!(einsum!(" ij , jk ", &a, &b,).to_tensor(), ab);
    assert_eq!(einsum!("row sum, sum column -> row column", &a, &b).to_tensor(), ab);
    assert_eq!(einsum!("αβ,βγ->αγ", &a, &b).to_tensor(), ab);
    // Without an arrow, names are in the order of their characters, and so capitals are first.
    assert_eq!(einsum!("aj,jZ", &a, &b).to_tensor(), ab.transpose().to_tensor());
    assert_eq!(einsum!("row sum, sum column", &a, &b).to_tensor(), ab.transpose().to_tensor());

    let batch = matrix([2, 1, 3, 4], 4);
    let wide: Tensor<f32, 3> = einsum!("...ij,...j", &batch, v.broadcast([6, 4])).to_tensor();
    assert_eq!(wide, batch.dot(&v).broadcast([2, 6, 3]).to_tensor());
    let moved: Tensor<f32, 3> = einsum!("i … j, j -> … i", &batch, &v).to_tensor();
    assert_eq!(moved, batch.dot(&v).permute(perm![1, 2, 0]).to_tensor());
    let dynamic: DynTensor<f32> = einsum!("ij,jk", &a, b.try_reshape(&[4, 5]).unwrap()).to_tensor();
    assert_eq!(dynamic.as_slice(), ab.as_slice());
    // A temporary operand lasts as long as the statement.
    assert_eq!(einsum!("ij->", &einsum!("ij,jk", &a, &b).to_tensor()).to_tensor()[[]], ab.sum());
}

#[test]
fn axes_of_extent_one_broadcast() {
    let (a, b) = (matrix([3, 1], 1), matrix([4, 5], 2));
    let wide = a.broadcast([3, 4]).to_tensor();
    assert_eq!(einsum!("ij,jk", &a, &b).to_tensor(), by_sums(wide.view(), b.view()));
    assert_eq!(
        einsum!("ij,jk->ij", &a, &b).to_tensor(),
        einsum!("ij,jk->ij", &wide, &b).to_tensor()
    );
    let none = Tensor::<f32, 2>::zeros([0, 2]);
    assert_eq!(einsum!("ij,jk", &a, &none).to_tensor(), Tensor::zeros([3, 2]));
}

#[test]
fn operands_that_repeat_give_what_their_copies_do() {
    let (a, shapes) = (matrix([2, 19, 19], 1), [[1, 19, 19], [2, 1, 19], [2, 19, 1], [1, 1, 1]]);
    for small in shapes.map(|shape| matrix(shape, 2)) {
        let (wide, copy) = (small.broadcast([2, 19, 19]), small.broadcast([2, 19, 19]).to_tensor());
        let wanted =
            [a.dot(&copy).to_tensor(), copy.dot(&a).to_tensor(), copy.dot(&copy).to_tensor()];
        for tuning in tunings() {
            let all =
                || [a.dot(wide).to_tensor(), wide.dot(&a).to_tensor(), wide.dot(wide).to_tensor()];
            assert_eq!(tuning.scope(all).0, wanted);
        }
    }
}

#[test]
fn operands_and_results_are_any_expressions() {
    let (a, b, bias) =
        (matrix([40, 6, 9], 1).cast::<i8>().to_tensor(), matrix([70, 54], 2), matrix([70, 1], 3));
    let left = a.cast::<f32>().swapaxis::<1, 2>().reshape([40, 54]) + 1.0;
    let right = b.flip::<0>().maximum(&b);
    let product = by_sums(left.to_tensor().view(), right.transpose().to_tensor().view());
    let wanted = (product.transpose() + &bias).maximum(0.0).to_tensor();
    let expr = (einsum!("ik,jk->ij", left, right).transpose() + &bias).maximum(0.0);
    let part = expr.slice::<0>(Slice::new(3.., 2)).slice::<1>(5..31);
    for tuning in tunings() {
        assert_eq!(tuning.scope(|| expr.to_tensor()).0, wanted);
        let wanted = wanted.slice::<0>(Slice::new(3.., 2)).slice::<1>(5..31);
        assert_eq!(tuning.scope(|| part.to_tensor()).0, wanted.to_tensor());
    }
}

#[test]
fn a_chain_is_multiplied_in_a_good_order() {
    // From the left it would need a matrix of 2^40 elements.
    let (tall, v) = (Tensor::full([1 << 20, 2], 1u64), Tensor::full([1 << 20], 1));
    let first = einsum!("ij,kj,k", &tall, &tall, &v).slice::<0>(..1);
    assert_eq!(first.to_tensor(), Tensor::from([2 << 20]));
}

#[cfg(feature = "rayon")]
#[test]
fn threads_share_the_terms_of_a_small_result() {
    let (a, b) = (matrix([36_000, 16], 1), matrix([2, 36_000], 2));
    let mut dst = Tensor::zeros([16, 2]);
    let work = || dst.par_assign(einsum!("ni,jn->ij", &a, -&b));
    let report = pool(2).install(|| Tuning::default().threads_from(1 << 20).scope(work).1);
    assert!(report.took(axisfuse::tuning::Path::Threaded));
    assert_eq!(
        dst,
        (-&by_sums(a.transpose().into_view().unwrap(), b.transpose().into_view().unwrap()))
            .to_tensor()
    );
}

#[cfg(feature = "half")]
#[test]
fn a_pattern_that_only_moves_keeps_the_bits() {
    let signalling = Tensor::full([2, 2], half::f16::from_bits(0x7c01));
    let diagonal = einsum!("ii->i", &signalling);
    assert_eq!(
        [diagonal.to_tensor()[[1]], diagonal.plan().eval(0, 1)].map(|it| it.to_bits()),
        [0x7c01; 2]
    );
}

#[test]
fn infinities_stay_in_their_own_sums() {
    let mut a = Tensor::full([3, 19], 1.0f32);
    a[[1, 18]] = f32::INFINITY;
    for tuning in tunings() {
        let (rows, all) = tuning
            .scope(|| (einsum!("ij,ij->i", &a, &a).to_tensor(), a.transpose().dot(&a).to_tensor()))
            .0;
        assert_eq!(rows, Tensor::from([19.0, f32::INFINITY, 19.0]));
        assert_eq!(
            all,
            Tensor::from_fn([19; 2], |at| if at.contains(&18) { f32::INFINITY } else { 3.0 })
        );
    }
}

#[test]
fn extents_that_disagree_are_named() {
    let (a, b) = (matrix([2, 3], 1), matrix([4, 5], 2));
    let message = "einsum: \"row k, k column\" does not fit: axis `k` has extent 3 in shape [2, 3] of operand 0, but 4 in shape [4, 5] of operand 1";
    assert_refused(einsum!("row k, k column", &a, &b), [5, 2], (ErrorKind::Shape, message));
    let message =
        "einsum: \"ii->i\" does not fit: axis `i` has extents 2 and 3 in shape [2, 3] of operand 0";
    assert_refused(einsum!("ii->i", &a), [2], (ErrorKind::Shape, message));
    let message = "einsum: \"...i,...j\" does not fit: axis -1 of `...` has extent 2 in shape [2, 3] of operand 0, but 4 in shape [4, 5] of operand 1";
    assert_refused(einsum!("...i,...j", &a, &b), [2, 3, 5], (ErrorKind::Shape, message));
}

#[test]
fn bad_patterns_are_refused_at_run_time() {
    let a = matrix([2, 2], 1);
    for (pattern, cause) in [
        ("ij", "the number of operands is 2, but must be 1"),
        ("ij,jk->il", "axis `l` is on the right but not on the left"),
        ("ij,jk->ii", "axis `i` is repeated on the right"),
        ("ij,jk->i,k", "a `,` follows the arrow"),
        ("ij,jk->i->k", "the arrow `->` is repeated"),
        ("ij,j2", "axis `2` is a number"),
        ("ij,j.", "axis `.` has dots"),
        ("ij;jk", "the character `;` has no meaning"),
        ("(i j) k, k l", "needs a `rearrange!`"),
        ("...i...,ij", "axis `...` is repeated"),
        ("ij,jkl", "it takes 3 axes, with shape [2, 2] for operand 1"),
        ("ij,...jkl", "it takes at least 3 axes"),
        ("...j,jk->k", "it has no `...` on the right"),
        (&",".repeat(32), "one more than the 32 operands"),
        (&"a".repeat(33), "one more than the 32 axes"),
    ] {
        let error = try_einsum(pattern, (&a, &a)).unwrap_err();
        assert!(error.kind() == ErrorKind::Axis && error.to_string().contains(cause), "{error}");
    }
    let huge = constant([1 << (usize::BITS - 2)], 1.0f32);
    assert_eq!(try_einsum("i,j", (huge, huge)).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(huge.dot(huge).try_to_tensor().unwrap_err().kind(), ErrorKind::Overflow);
}
