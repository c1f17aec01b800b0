//! The public spellings, with values small enough to check by eye.

use std::mem::MaybeUninit;

use axisfuse::{ErrorKind, Result, TensorOf, prelude::*};

use crate::common::panic_message;

fn cube() -> Tensor<f32, 3> {
    Tensor::from_fn([2, 3, 4], |[i, j, k]| (100 * i + 10 * j + k) as f32)
}

fn swapped_cube(value: impl Fn(f32) -> f32) -> Tensor<f32, 3> {
    Tensor::from_fn([4, 3, 2], |[k, j, i]| value((100 * i + 10 * j + k) as f32))
}

#[test]
fn storage() -> Result<()> {
    let data = vec![0, 1, 2, 3, 4, 5];
    let address = data.as_ptr();
    let mut t = Tensor::from_vec([2, 3], data)?;
    assert_eq!((t.shape(), t.rank(), t.len(), t.is_empty()), ([2, 3], 2, 6, false));
    assert_eq!(t, Tensor::from([[0, 1, 2], [3, 4, 5]]));
    assert_ne!(t, Tensor::from_vec([3, 2], t.clone().into_vec())?);
    t[[1, 2]] = 50;
    t.view_mut()[[0, 0]] = 9;
    t.as_mut_slice()[1] = 10;
    assert_eq!((t.view()[[1, 2]], t.get([0, 3]), t.get([2, 0])), (50, None, None));
    assert_eq!(panic_message(|| _ = t[[0, 3]]), "index [0, 3] is out of bounds for shape [2, 3]");
    let data = t.into_vec();
    assert_eq!((data.as_ptr(), &data[..]), (address, &[9, 10, 2, 3, 4, 50][..]));

    assert_eq!(Tensor::<bool, 0>::zeros([]).as_slice(), [false]);
    assert_eq!(Tensor::full([2], -0.0f32)[[1]].to_bits(), (-0.0f32).to_bits());
    Ok(())
}

#[test]
fn views_iterate_and_compare_in_logical_order() -> Result<()> {
    let mut data = [0, 1, 2, 3, 4, 5];
    let view = View::with_strides([2, 3], [-1, 2], 1, &data)?;
    assert_eq!(view.iter().copied().collect::<Vec<_>>(), [1, 3, 5, 0, 2, 4]);
    assert_eq!((view.iter().len(), view.as_slice(), view.strides()), (6, None, [-1, 2]));
    assert_eq!(view, Tensor::from([[1, 3, 5], [0, 2, 4]]));

    let mut view = ViewMut::with_strides([2, 3], [-1, 2], 1, &mut data)?;
    view.iter_mut().zip(10..).for_each(|(slot, value)| *slot = value);
    assert_eq!((&view + 1).to_tensor(), Tensor::from([[11, 12, 13], [14, 15, 16]]));
    assert_eq!(data, [13, 10, 14, 11, 15, 12]);
    Ok(())
}

#[test]
fn every_spelling_of_a_swap_agrees() -> Result<()> {
    let (src, expected) = (cube(), swapped_cube(|x| x));
    let named: SwapAxis<&Tensor<f32, 3>, 2, 0> = src.swapaxis::<2, 0>();
    let inferred: Tensor<f32, 3> = swapaxis::<2, 0>(&src).to_tensor();
    let all = [
        inferred,
        named.to_tensor(),
        src.swapaxis::<0, 2>().to_tensor(),
        src.view().swapaxis::<-1, 0>().swapaxis::<1, 1>().to_tensor(),
        permute(&src, perm![2, 1, 0]).to_tensor(),
        src.permute(perm![-1, -2, -3]).to_tensor(),
        src.permute(Permutation::new([2, 1, 0])?).to_tensor(),
        src.permute(&vec![2, 1, -3])?.to_tensor(),
        transpose(&src).to_tensor(),
    ];
    assert!(all.iter().all(|actual| *actual == expected));
    assert_eq!(named.plan().eval(3 * 3 + 2, 1), 123.0);
    assert_eq!(
        panic_message(|| _ = named.plan().eval(12, 0)),
        "eval(12, 0) is out of bounds for shape [4, 3, 2]"
    );
    Ok(())
}

#[test]
fn the_function_form_takes_its_types_from_its_context() {
    let (src, ones) = (cube(), Tensor::full([4, 3, 2], 1.0f32));
    let mut dst = Tensor::zeros([4, 3, 2]);
    dst.assign(swapaxis::<2, 0>(&src * 2.0) / 4.0 + &ones - swapaxis::<0, 2>(&src));
    assert_eq!(dst, swapped_cube(|x| 1.0 - x / 2.0));
    dst.assign((&ones + swapaxis::<2, 0>(&src)).map(|x| x * x));
    assert_eq!(dst, swapped_cube(|x| (x + 1.0) * (x + 1.0)));
    dst.assign(3.0f32 * -swapaxis::<1, 0>(swapaxis::<2, 1>(swapaxis::<1, 0>(&src))));
    dst += swapaxis::<-1, 0>(src.view());
    assert_eq!(dst, swapped_cube(|x| -2.0 * x));
}

#[test]
fn the_function_form_tells_apart_user_types_that_look_alike() {
    #[derive(Clone, Copy)]
    struct Byte(#[expect(dead_code)] u8);
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Flag(bool);
    impl Element for Byte {}
    impl Element for Flag {}

    let mut flags = Tensor::full([1, 1], Flag(false));
    let error = flags.try_assign(swapaxis::<0, 1>(&Tensor::full([1, 1], Byte(7)))).unwrap_err();
    assert_eq!((error.kind(), flags[[0, 0]]), (ErrorKind::Element, Flag(false)));
}

#[test]
fn arithmetic() {
    let (a, b) = (Tensor::from([[1.0f32, 2.0], [4.0, 8.0]]), Tensor::from([[10.0f32], [20.0]]));
    assert_eq!(
        (&a + &b * 2.0 - a.transpose() / 4.0).to_tensor(),
        Tensor::from([[20.75, 21.0], [43.5, 46.0]])
    );
    assert_eq!((1.0 - 8.0 / -&a).to_tensor(), Tensor::from([[9.0, 5.0], [3.0, 2.0]]));
    assert_eq!((b.transpose() - &b).to_tensor(), Tensor::from([[0.0, 10.0], [-10.0, 0.0]]));

    let mut dst = Tensor::zeros([2, 2]);
    dst.assign(3.0);
    dst *= &a;
    dst -= 1.0;
    dst /= a.transpose();
    assert_eq!(dst, Tensor::from([[2.0, 1.25], [5.5, 2.875]]));
}

#[test]
fn user_types_use_their_own_operators_and_closures_may_own_data() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Max(i32);
    impl Element for Max {}
    impl std::ops::Add for Max {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0.max(other.0))
        }
    }
    let table: Vec<_> = [1, 7, 2, 4].into_iter().map(Max).collect();
    let look_up = move |i: usize| table[i];
    let keys = Tensor::from([[0, 1], [2, 3]]);
    let t = keys.map(&look_up);
    assert_eq!((t + t.transpose() + Max(3)).to_tensor().into_vec(), [3, 7, 7, 4].map(Max));
}

#[test]
fn code_generic_over_rank_needs_no_extra_bounds() -> Result<()> {
    fn scaled<T: Element + num_traits::Float, const N: usize>(
        t: &Tensor<T, N>,
        order: Permutation<N>,
        factor: T,
    ) -> Tensor<T, N> {
        let mut out = t.permute(order).to_tensor();
        out.assign(t.permute(order) * factor);
        out
    }
    assert_eq!(scaled(&cube(), Permutation::new([2, 1, 0])?, 2.0), swapped_cube(|x| 2.0 * x));
    assert_eq!(scaled(&Tensor::full([], 4.0), Permutation::new([])?, 2.0)[[]], 8.0);
    let deep = Tensor::from_fn([2; 10], |index| (index[0] + 2 * index[9]) as f64);
    let swapped = scaled(&deep, Permutation::new([9, 1, 2, 3, 4, 5, 6, 7, 8, 0])?, 1.0);
    assert_eq!(swapped, deep.swapaxis::<9, -10>().to_tensor());
    assert_eq!(swapped[[1, 0, 0, 0, 0, 0, 0, 0, 0, 0]], 2.0);
    Ok(())
}

#[test]
fn run_time_rank() -> Result<()> {
    let src = cube();
    let (shape, axes): (Vec<usize>, Vec<isize>) = (vec![2, 3, 4], vec![-1, 1, 0]);
    let view = DynView::from_slice(&shape, src.as_slice())?;
    let mut data = vec![0.0; 24];
    let mut dst = DynViewMut::from_slice(&[4, 3, 2], &mut data)?;
    dst.try_assign(view.permute(&axes)?)?;
    dst += 2.0 * view.swapaxis::<0, 2>() + view.permute(perm![2, 1, 0]) - swapaxis::<2, 0>(view);
    assert_eq!(dst[[3, 2, 1]], 369.0);
    assert_eq!(dst.into_rank::<3>()?, swapped_cube(|x| 3.0 * x));

    let address = src.as_slice().as_ptr();
    let back: Tensor<f32, 3> = DynTensor::from(src).try_into()?;
    assert_eq!(back.as_slice().as_ptr(), address);
    assert_eq!(back.view().into_dyn().into_rank::<3>()?.as_slice().unwrap().as_ptr(), address);
    Ok(())
}

#[test]
fn uninitialised_memory_with_gaps() -> Result<()> {
    let mut memory = [MaybeUninit::new(-1); 7];
    let source = Tensor::from([[1, 2], [3, 4], [5, 6]]);
    assert!(ViewMut::from_slice([3, 2], &mut memory[..6])?.try_init(source.transpose()).is_err());
    let written =
        ViewMut::with_strides([2, 3], [4, 1], 0, &mut memory)?.init(source.transpose() * 2);
    assert_eq!(written, Tensor::from([[2, 6, 10], [4, 8, 12]]));
    // SAFETY: every element was initialised from the start.
    assert_eq!(unsafe { memory[3].assume_init() }, -1);
    Ok(())
}

#[test]
fn zeros_take_the_shape_of_an_expression_of_any_rank() {
    fn doubled<E: Expr<Elem = f32>>(e: E) -> Vec<f32> {
        let mut sum = TensorOf::<_, E::Rank>::zeros(e.shape());
        sum += e;
        sum += &TensorOf::<f32, E::Rank>::full(e.shape(), 1.0) * e;
        sum.into_shape(e.shape()).unwrap().into_vec()
    }
    let expected = (&cube() * 2.0).to_tensor().into_vec();
    assert_eq!([doubled(&cube()), doubled(&cube().into_dyn())], [&expected[..]; 2]);
}

#[test]
fn the_type_of_a_shape_is_inferred_or_borrowed() {
    let (list, shared) = (vec![2, 3], std::rc::Rc::<[usize]>::from([2, 3]));
    let fixed: [Tensor<u8, 2>; 3] = [
        Tensor::zeros(list.clone().try_into().unwrap()),
        Tensor::full((2, 3).into(), 0),
        [[2, 3]].map(Tensor::zeros)[0].clone(),
    ];
    let dynamic: [DynTensor<u8>; 4] = [
        DynTensor::zeros(list.as_ref()),
        DynTensor::zeros(&std::rc::Rc::new(list.clone())),
        DynTensor::full(&shared, 0),
        DynTensor::zeros(&[2, 3]),
    ];
    assert!(
        fixed.iter().all(|t| t.shape() == [2, 3]) && dynamic.iter().all(|t| t.shape() == [2, 3])
    );
    assert_eq!(DynTensor::<u8>::zeros(&[]).len(), 1);
}

#[test]
fn a_tensor_changes_shape_in_its_own_buffer() -> Result<()> {
    let t = cube();
    let (address, expected) = (t.as_slice().as_ptr(), t.reshape([6, 4]).to_tensor());
    let t = t.into_shape(&[2, 12])?.into_shape([6, 4])?;
    assert_eq!((t.as_slice().as_ptr(), &t), (address, &expected));
    let error = t.into_shape([5, 5]).unwrap_err();
    assert_eq!(error.to_string(), "cannot reshape [6, 4], with 24 elements, to [5, 5], with 25");
    Ok(())
}
