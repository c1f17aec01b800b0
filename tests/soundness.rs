//! What a safe program can do to the engine: odd elements, impls that lie, closures that panic or
//! re-enter it, and extents near overflow. Each must end in the right value, an error or a panic.

mod common;

use std::{
    cell::Cell,
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use axisfuse::{ErrorKind, Iter, IterMut, Padding, prelude::*};
use common::tunings;

/// Whether `work` panics.
fn panics<T>(work: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_err()
}

/// A panic that prints nothing.
fn unwind() -> ! {
    resume_unwind(Box::new(()))
}

/// The elements by their definition, which does not use the engine.
fn defined<E: Expr<Rank = Rank<2>>>(expr: E) -> Tensor<E::Elem, 2> {
    let plan = expr.plan();
    Tensor::from_fn(expr.shape(), |[i, j]| plan.eval(i, j))
}

/// Sends elements of `T` through each way in which the engine moves them.
fn moves_intact<T: Element + PartialEq>([rows, columns]: [usize; 2], make: fn(usize) -> T) {
    let t = Tensor::from_fn([rows, columns], |[i, j]| make(i * columns + j));
    let (indices, labels) = ([2, 0, -1, 2], vec![1; columns]);
    macro_rules! check {
        ($($expr:expr;)*) => {$(
            let expected = defined($expr);
            for tuning in tunings() {
                let actual = tuning.scope(|| $expr.to_tensor()).0;
                assert!(actual == expected, "{} under {tuning:?}", stringify!($expr));
            }
        )*};
    }
    let turned = t.transpose();
    check! {
        turned;
        turned.reshape([rows, columns]).transpose();
        turned.zip(turned.flip::<0>(), |_, second: T| second);
        turned.pad([(1, 2), (2, 1)], Border::Reflect).transpose().map(|x| x);
        turned.concat::<1>(constant([columns, 2], make(7)));
        turned.concat::<0>(turned);
        turned.map(|x| x).take::<0>(&indices).transpose();
        turned.pick(&labels).broadcast([3, columns]);
        from_index([rows, columns], |[i, j]| make(i + j)).transpose();
    }
    let square = t.slice::<1>(..rows).to_tensor();
    for tuning in tunings() {
        let mut swapped = square.clone();
        tuning.scope(|| swapped.swapaxis_in_place::<0, 1>());
        assert!(swapped == defined(square.transpose()));
    }
}

#[test]
fn elements_of_no_size_move() {
    #[derive(Clone, Copy, PartialEq)]
    #[repr(align(256))]
    struct Nothing;
    // SAFETY: it has no bytes.
    unsafe impl bytemuck::NoUninit for Nothing {}
    impl Element for Nothing {
        const PADDING: Padding<Self> = Padding::NONE;
    }
    moves_intact([19, 23], |_| Nothing);
}

#[test]
fn padded_elements_keep_their_references() {
    static VALUES: [u16; 4] = [3, 1, 4, 5];
    #[derive(Clone, Copy, PartialEq)]
    struct Borrowing(u8, Option<&'static u16>);
    impl Element for Borrowing {}
    moves_intact([19, 23], |k| Borrowing(k as u8, VALUES.get(k % 5)));
}

#[test]
fn elements_larger_than_the_scratch_stay_aligned() {
    #[derive(Clone, Copy)]
    #[repr(align(4096))]
    struct Slab([usize; 6 << 10]);
    impl Element for Slab {}
    impl PartialEq for Slab {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }
    // Each copy of an element that the compiler keeps takes stack.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(|| moves_intact([3, 4], |k| Slab([k; 6 << 10]))).unwrap().join().unwrap();
}

/// Inputs that outweigh the result are read in their own order, and the result is rearranged.
#[test]
fn results_of_any_size_are_rearranged() {
    #[derive(Clone, Copy, PartialEq)]
    #[repr(transparent)]
    struct Words<const N: usize>([usize; N]);
    // SAFETY: an array of integers.
    unsafe impl<const N: usize> bytemuck::NoUninit for Words<N> {}
    impl<const N: usize> Element for Words<N> {
        const PADDING: Padding<Self> = Padding::NONE;
    }

    fn check<const N: usize>() {
        let source = Tensor::from_fn([20, 40], |[i, j]| Words([40 * i + j; 30]));
        let t = source.transpose();
        let result = t.zip3(t, t, |first, _: Words<30>, _: Words<30>| Words([first.0[0]; N]));
        let expected = defined(result);
        for (tuning, step) in tunings().into_iter().flat_map(|tuning| [(tuning, 2), (tuning, 1)]) {
            let mut memory = vec![Words([0; N]); 1600];
            let mut dst =
                ViewMut::with_strides([40, 20], [20 * step, step], 0, &mut memory).unwrap();
            tuning.scope(|| dst.assign(result));
            assert!(dst == expected, "{N} words under {tuning:?}");
        }
    }
    check::<80>();
    check::<33>();
    check::<0>();
}

#[test]
fn no_value_of_an_empty_type_is_made_up() {
    #[derive(Clone, Copy)]
    enum Never {}
    impl Element for Never {}

    let none = Tensor::<Never, 2>::from_vec([0, 3], Vec::new()).unwrap();
    assert!(none.pad([(1, 0), (0, 0)], Border::Edge).try_to_tensor().is_err());
    assert!(none.take::<0>(&[0]).try_to_tensor().is_err());
    assert!(none.broadcast([2, 3]).try_to_tensor().is_err());
    assert!(none.index_axis::<0>(0).try_to_tensor().is_err());
    assert!(none.transpose().pick(&[0, 0, 0]).try_to_tensor().is_err());
    assert!(panics(|| from_index([4, 5], |_| -> Never { unwind() }).transpose().to_tensor()));
    assert!(panics(|| constant([4, 5], 1).map(|_| -> Never { unwind() }).to_tensor()));
}

#[test]
fn a_node_whose_shape_grows_keeps_its_first() {
    struct Growing(Cell<usize>);
    impl CustomNode<2> for Growing {
        type Elem = usize;
        fn shape(&self) -> [usize; 2] {
            [self.0.replace(100 * self.0.get()); 2]
        }
        fn eval(&self, i: usize, j: usize) -> usize {
            assert!(i < 2 && j < 2);
            2 * i + j
        }
    }
    let node = Growing(Cell::new(2));
    let padded = custom(&node).transpose().pad([(0, 0), (0, 1)], Border::Edge);
    assert_eq!(padded.to_tensor(), Tensor::from([[0, 2, 2], [1, 3, 3]]));
}

/// A list that is another after the first look.
struct Fickle<T: 'static>(Cell<&'static [T]>, &'static [T]);

impl<T> AsRef<[T]> for Fickle<T> {
    fn as_ref(&self) -> &[T] {
        self.0.replace(self.1)
    }
}

#[test]
fn the_list_that_is_checked_is_the_one_that_is_used() {
    let fickle = |first| Fickle::<usize>(Cell::new(first), &[1 << 20, 1 << 20, 9]);
    let mut t = DynTensor::from_vec(&[2, 3], (0..6).collect()).unwrap();
    assert_eq!((t[fickle(&[1, 2])], t.view()[fickle(&[1, 2])]), (5, 5));
    t.view_mut()[fickle(&[0, 0])] = 0;
    assert_eq!(t.view_mut().try_reshape(&fickle(&[6])).unwrap().shape(), [6]);
    assert_eq!(t.try_reshape(&fickle(&[3, 2])).unwrap().to_tensor().shape(), [3, 2]);
    assert_eq!(t.try_broadcast(&fickle(&[2, 2, 3])).unwrap().sum(), 30);
    assert_eq!(from_index(&fickle(&[2, 2]), |at| at[0]).to_tensor().as_slice(), [0, 0, 1, 1]);
    let order = Fickle::<isize>(Cell::new(&[1, 0]), &[7, 7]);
    assert_eq!(t.permute(&order).unwrap().to_tensor().as_slice(), [0, 3, 1, 4, 2, 5]);
}

#[test]
fn an_element_that_takes_another_name_is_not_converted() {
    #[derive(Clone, Copy, Debug)]
    struct Impostor(#[expect(dead_code)] char);
    impl Element for Impostor {
        const TAG: &'static str = "u32";
    }
    let (numbers, mut chars) =
        (Tensor::full([2, 2], u32::MAX), Tensor::full([2, 2], Impostor('a')));
    let error = chars.try_assign(swapaxis::<0, 1>(&numbers)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Element);
}

#[test]
fn indices_that_change_after_their_check_write_nothing_else() {
    let calls = Cell::new(0);
    let shifting = |_| if calls.replace(calls.get() + 1) < 4 { 0 } else { i64::MAX };
    let mut memory = [9u8; 14];
    let mut rows = ViewMut::from_slice([4, 3], &mut memory[1..13]).unwrap();
    rows.assign(constant([4], 0).map(&shifting).one_hot::<u8>(3));
    assert_eq!(memory, [9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9]);
}

#[test]
fn hidden_methods_check_their_indices() {
    let t = Tensor::from_fn([3, 4], |[i, j]| (4 * i + j) as f32);
    macro_rules! check {
        ($($expr:expr;)*) => {$(
            for index in [&[3, 0], &[1 << 30, 0], &[usize::MAX, usize::MAX]] {
                assert!(panics(|| $expr.element_at(index)), "{} at {index:?}", stringify!($expr));
            }
        )*};
    }
    check! {
        (&t);
        t.view();
        t.max_pool(axes![1], Window::new([2]));
        t.broadcast([2, 3, 4]).sum_axis::<0>();
        t.slice::<0>(1..).gradient(1.0);
    }
    // No shape has been checked.
    assert!(panics(|| (&t + t.transpose()).sum_axis::<0>().element_at(&[0])));
}

#[test]
fn a_panic_leaves_no_element_torn() {
    /// Its three bytes are always equal, and it straddles cache lines.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(transparent)]
    struct Grey([u8; 3]);
    // SAFETY: an array of bytes.
    unsafe impl bytemuck::NoUninit for Grey {}
    impl Element for Grey {
        const PADDING: Padding<Self> = Padding::NONE;
    }

    let (old, new) = (Grey([1; 3]), Grey([2; 3]));
    let source = Tensor::full([301, 37], new);
    for (tuning, limit) in tunings().into_iter().flat_map(|t| [700, 4100, 9000].map(|n| (t, n))) {
        let calls = Cell::new(0);
        let count = |x| if calls.replace(calls.get() + 1) < limit { x } else { unwind() };
        let counted = source.transpose().map(&count);
        let check = |assign: &dyn Fn(&mut Tensor<Grey, 2>)| {
            calls.set(0);
            let mut dst = Tensor::full([37, 301], old);
            assert!(panics(|| tuning.scope(|| assign(&mut dst))));
            assert!(dst.iter().all(|&x| x == old || x == new), "{tuning:?}");
        };
        check(&|dst| dst.assign(counted));
        check(&|dst| dst.assign(counted.slice::<1>(1..).pad([(0, 0), (1, 0)], Border::Edge)));
        check(&|dst| dst.assign(counted.take::<0>(&(0..37).rev().collect::<Vec<i32>>())));
    }
}

#[test]
fn a_closure_inside_a_node_may_use_the_engine() {
    let t = Tensor::from_fn([9, 20], |[i, j]| (20 * i + j) as i64);
    let inner = |x: i64| (t.transpose() + x).max_axis::<0>().to_tensor()[[0]] - 19;
    let padded = t.map(&inner).transpose().pad([(1, 1), (0, 0)], Border::Constant(0));
    let expected = Tensor::from_fn([9], |[i]| (400 * i + 190) as i64);
    for tuning in tunings() {
        assert_eq!(tuning.scope(|| padded.sum_axis::<0>().to_tensor()).0, expected);
    }
}

#[test]
fn a_plan_refuses_elements_that_may_be_padded() {
    #[derive(Clone, Copy)]
    struct Padded(#[expect(dead_code)] u8, #[expect(dead_code)] u32);
    impl Element for Padded {}

    let plain = Tensor::<u64, 2>::zeros([40, 40]);
    let prepared = Prepared::new(&plain, plain.transpose()).unwrap();
    let padded = Tensor::full([40, 40], Padded(1, 2));
    let error = prepared.try_assign(&mut padded.clone(), padded.transpose()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Layout);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn small_parts_of_vast_expressions_are_right() {
    const VAST: usize = (1 << 61) + 5;
    fn check<E: Expr<Elem = u8, Rank = Rank<2>>>(expr: E) {
        let expected = defined(expr);
        for tuning in tunings() {
            assert_eq!(tuning.scope(|| expr.to_tensor()).0, expected, "{tuning:?}");
        }
    }
    let vast = from_index([3, VAST], |[i, j]| (i + j % 251) as u8);
    let sparse = Slice::new(.., (VAST / 90) as isize);
    check(vast.slice::<1>(-300..).transpose());
    check(vast.flip::<1>().slice::<1>(sparse));
    check(vast.take::<1>(&[-1, 0, 1i64 << 60]));
    check(vast.pad([(0, 0), (9, 9)], Border::Edge).slice::<1>(sparse));
    check(vast.transpose().reshape([3, VAST]).slice::<1>(-300..));
    check(vast.max_pool(axes![0, 1], Window::tiled([2, 3])).slice::<1>(-300..));

    let sums = vast.sum_axis::<0>().slice::<0>(-2..).to_tensor();
    assert_eq!(sums, Tensor::from_fn([2], |[k]| (3 + 3 * ((VAST - 2 + k) % 251)) as u8));

    // The period of this reflection is almost `usize::MAX`.
    let last = isize::MAX as usize - 4;
    let mirrored = arange(0, last + 1, 1).pad([(1, 2)], Border::Reflect).slice::<0>(-4..);
    assert_eq!(mirrored.to_tensor(), Tensor::from([last - 1, last, last - 1, last - 2]));
}

#[test]
fn strides_that_are_never_followed_may_be_anything() {
    let mut data = [1, 2, 3, 4];
    for wild in [isize::MIN, isize::MAX] {
        let view = View::with_strides([2, 1, 2], [2, wild, 1], 0, &data).unwrap();
        assert_eq!(view.flip::<1>().transpose().to_tensor().as_slice(), [1, 3, 2, 4]);
        assert_eq!((view.iter().sum::<i32>(), view.sum()), (10, 10));
        let empty = View::with_strides([3, 0, 5], [wild; 3], 4, &data).unwrap();
        assert_eq!(empty.flip::<0>().sum_axis::<1>().to_tensor(), Tensor::zeros([3, 5]));
        assert!(empty.get([2, 0, 4]).is_none() && empty.iter().next().is_none());
        let mut view = ViewMut::with_strides([2, 1, 2], [2, wild, 1], 0, &mut data).unwrap();
        view.swapaxis_in_place::<0, 2>();
        view.flip::<1>().swapaxis_in_place::<0, 2>();
    }
}

/// Whether a type has a trait: the inherent constant is found only if its bound holds.
macro_rules! implements {
    ($Type:ty: $Trait:path) => {{
        struct Probe<T>(T);
        #[allow(dead_code)]
        trait Otherwise {
            const HOLDS: bool = false;
        }
        impl<T> Otherwise for Probe<T> {}
        #[allow(dead_code)]
        impl<T: $Trait> Probe<T> {
            const HOLDS: bool = true;
        }
        Probe::<$Type>::HOLDS
    }};
}

#[test]
fn views_cross_threads_as_references_do() {
    macro_rules! like {
        ($Reference:ty: $($Type:ty),*) => {$(
            let expected = [implements!($Reference: Send), implements!($Reference: Sync)];
            let actual = [implements!($Type: Send), implements!($Type: Sync)];
            assert_eq!(actual, expected, "{}", stringify!($Type));
        )*};
    }
    macro_rules! check {
        ($($T:ty),*) => {$(
            like!(&$T: View<'_, $T, 1>, Iter<'_, $T, Dyn>);
            like!(&mut $T: ViewMut<'_, $T, 1>, IterMut<'_, $T, Dyn>);
            like!($T: Tensor<$T, 1>);
        )*};
    }
    check!(u8, Cell<u8>, std::sync::MutexGuard<'static, u8>, *const u8);
    let copies = [implements!(ViewMut<'_, u8, 1>: Clone), implements!(IterMut<'_, u8, Dyn>: Clone)];
    assert_eq!(copies, [false, false]);
    let prints = [implements!(Iter<'_, u8, Dyn>: Debug), implements!(IterMut<'_, u8, Dyn>: Debug)];
    assert_eq!(prints, [true, true]);
}
