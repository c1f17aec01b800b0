//! Trains a small convolutional network to tell which way a stroke in a noisy image runs.
//!
//! A convolution is a product of windows and weights, and `overlap_add` carries its gradient
//! back. The program checks the gradients by finite differences, and fails unless it learns.
//!
//! ```sh
//! cargo run --release --example convnet --features matrixmultiply
//! ```

use axisfuse::prelude::*;

/// By image, row, column and channel.
type Images = Tensor<f64, 4>;
type Matrix = Tensor<f64, 2>;

/// A lazy matrix.
trait Rows: Expr<Elem = f64, Rank = Rank<2>> {}
impl<E: Expr<Elem = f64, Rank = Rank<2>>> Rows for E {}

const SIDE: usize = 14;
/// The direction of the stroke in each class.
const STROKES: [[isize; 2]; 4] = [[0, 1], [1, 0], [1, 1], [1, -1]];
const KERNEL: Window<2> = Window::new([3, 3]);
const POOL: Window<2> = Window::tiled([2, 2]);

/// A linear congruential generator, so that every run is the same.
struct Noise(u64);

impl Noise {
    /// From -1 to 1.
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

struct Batch {
    images: Images,
    labels: Tensor<usize, 1>,
}

impl Batch {
    fn draw(count: usize, noise: &mut Noise) -> Self {
        let labels = Tensor::from_fn([count], |[n]| n % STROKES.len());
        let mut images = Tensor::from_fn([count, SIDE, SIDE, 1], |_| 0.4 * noise.next());
        for n in 0..count {
            let centre = [(); 2].map(|()| (SIDE as f64 / 2.0 + 3.0 * noise.next()) as isize);
            for step in -3..=3 {
                let [y, x] = [0, 1].map(|k| (centre[k] + step * STROKES[labels[[n]]][k]) as usize);
                images[[n, y, x, 0]] += 1.0;
            }
        }
        Self { images, labels }
    }
}

/// An affine map of each row, or the gradient of one.
#[derive(Clone)]
struct Layer {
    weights: Matrix,
    bias: Matrix,
}

impl Layer {
    fn new(inputs: usize, outputs: usize, noise: &mut Noise) -> Self {
        let scale = (6.0 / inputs as f64).sqrt();
        let weights = Tensor::from_fn([inputs, outputs], |_| scale * noise.next());
        Self { weights, bias: Tensor::from_fn([1, outputs], |_| 0.1 * noise.next()) }
    }

    fn apply(&self, rows: impl Rows) -> impl Rows {
        rows.dot(&self.weights) + &self.bias
    }

    /// The gradients of the layer and of its `rows`, from that of its output.
    fn back(&self, rows: impl Rows, upstream: &Matrix) -> (Self, Matrix) {
        let weights = rows.transpose().dot(upstream).to_tensor();
        let bias = upstream.sum_axis::<0>().keep_axes().to_tensor();
        (Self { weights, bias }, upstream.dot(self.weights.transpose()).to_tensor())
    }

    /// Applies the layer to each patch of `input`, and rectifies the result.
    fn convolve(&self, input: &Images) -> Images {
        let [count, height, width, ..] = input.windows(axes![1, 2], KERNEL).shape();
        let shape = [count, height, width, self.bias.len()];
        self.apply(patches(input)).maximum(0.0).reshape(shape).to_tensor()
    }

    /// The gradients of the layer and of the `input` of a convolution that gave `output`.
    fn convolve_back(&self, input: &Images, output: &Images, upstream: &Images) -> (Self, Images) {
        let (rows, filters) = (patches(input), self.bias.len());
        let active = output.greater(0.0).select(upstream, 0.0);
        let (layer, d_rows) =
            self.back(rows, &active.reshape([rows.shape()[0], filters]).to_tensor());
        let [_, height, width, _] = input.shape();
        let [count, y, x, channels, i, j] = input.windows(axes![1, 2], KERNEL).shape();
        let d_patches = d_rows.reshape([count, y, x, i, j, channels]).moveaxis::<5, 3>();
        (layer, d_patches.overlap_add(axes![1, 2], KERNEL, [height, width]).to_tensor())
    }
}

/// One row for each position of the kernel. Nothing is copied yet.
fn patches(input: &Images) -> impl Rows {
    rearrange!(input.windows(axes![1, 2], KERNEL), "n y x c i j -> (n y x) (i j c)")
}

/// Two convolutions, each with pooling, and a layer that scores the classes.
#[derive(Clone)]
struct Network([Layer; 3]);

struct Outcome {
    /// The mean cross-entropy.
    loss: f64,
    accuracy: f64,
    gradient: Network,
}

impl Network {
    fn run(&self, Batch { images, labels }: &Batch) -> Outcome {
        let ([first, second, last], space, count) = (&self.0, axes![1, 2], labels.len());
        let edges = first.convolve(images);
        let peaks = edges.max_pool(space, POOL).to_tensor();
        let strokes = second.convolve(&peaks);
        let means = strokes.mean_pool(space, POOL);
        let features = means.as_source().reshape([count, last.weights.shape()[0]]);
        let scores = last.apply(features).to_tensor();

        let shifted = &scores - scores.max_axis::<1>().keep_axes();
        let logs = (shifted - shifted.exp().sum_axis::<1>().keep_axes().ln()).to_tensor();
        let truth = labels.one_hot::<f64>(STROKES.len());
        let loss = -(&logs * truth).sum() / count as f64;
        let accuracy = scores.argmax_axis::<1>().equal(labels).select(1.0, 0.0).mean();

        let d_scores = ((logs.exp() - truth) / count as f64).to_tensor();
        let (d_last, d_features) = last.back(features, &d_scores);
        let d_strokes = means.gradient(features.gradient(&d_features)).to_tensor();
        let (d_second, d_peaks) = second.convolve_back(&peaks, &strokes, &d_strokes);
        let d_edges = edges.max_pool(space, POOL).gradient(&d_peaks).to_tensor();
        let (d_first, _) = first.convolve_back(images, &edges, &d_edges);
        Outcome { loss, accuracy, gradient: Self([d_first, d_second, d_last]) }
    }

    fn parameters(&mut self) -> impl Iterator<Item = &mut Matrix> {
        self.0.iter_mut().flat_map(|layer| [&mut layer.weights, &mut layer.bias])
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        self.parameters().flat_map(|matrix| matrix.as_mut_slice())
    }
}

/// Compares the gradient of every parameter with a central difference.
fn check_gradients(network: &Network, batch: &Batch) {
    const STEP: f64 = 1e-6;
    let (mut worst, mut count) = (0.0f64, 0);
    for (k, &mut derived) in network.run(batch).gradient.numbers().enumerate() {
        let loss_at = |change: f64| {
            let mut nudged = network.clone();
            *nudged.numbers().nth(k).expect("the gradient has the network's shape") += change;
            nudged.run(batch).loss
        };
        let measured = (loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP);
        let error = (derived - measured).abs();
        assert!(error < 1e-7, "parameter {k}: the gradient is {derived}, but the slope {measured}");
        (worst, count) = (worst.max(error), count + 1);
    }
    println!("{count} gradients agree with finite differences to {worst:.1e}");
}

fn main() {
    let noise = &mut Noise(1);
    let sizes = [(3 * 3, 6), (3 * 3 * 6, 8), (2 * 2 * 8, STROKES.len())];
    let mut network = Network(sizes.map(|(inputs, outputs)| Layer::new(inputs, outputs, noise)));
    check_gradients(&network, &Batch::draw(4, noise));

    let unseen = Batch::draw(400, noise);
    let report = |step: usize, network: &Network| {
        let Outcome { loss, accuracy, .. } = network.run(&unseen);
        println!("step {step:3}: loss {loss:.4}, {:.1}% of unseen images right", 100.0 * accuracy);
        (loss, accuracy)
    };
    let (first_loss, mut latest) = (report(0, &network).0, (f64::NAN, 0.0));
    for step in 1..=300 {
        let mut gradient = network.run(&Batch::draw(32, noise)).gradient;
        for (parameter, slope) in network.parameters().zip(gradient.parameters()) {
            *parameter -= &*slope * 0.1;
        }
        if step % 50 == 0 {
            latest = report(step, &network);
        }
    }
    assert!(latest.0 < first_loss / 10.0 && latest.1 > 0.95, "the network has not learnt");
}
