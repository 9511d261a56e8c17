"""How well a number of blobs fits a photograph: beside matching pursuit, and beside cosines."""

import time

import numpy as np
from scipy.fft import dctn
from skimage import data
from skimage.color import rgb2gray

import votefield as vf
from benchmarks.harness import format_seconds, print_header, print_row
from tests.blob_reference import matching_pursuit, psnr


def photographs():
    """Public domain or CC0, on 0..255."""
    for name in "camera", "astronaut", "coffee", "chelsea", "grass", "brick", "gravel", "rocket":
        image = getattr(data, name)()
        yield name, 255 * rgb2gray(image) if image.ndim == 3 else image.astype(float)


def timed(function, *arguments):
    time.sleep(0.2)  # lets the other side's threads stop spinning
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def print_against_pursuit():
    print_header("Image", "dB", "Over pursuit", "Over it refitted", "Ours", "Pursuit", "Ratio")
    gains = []
    for name, image in photographs():
        blobs, ours = timed(vf.select_blobs, image, image.size // 20)
        parts, theirs = timed(matching_pursuit, image, image.size // 20)
        pursuit, decibels = vf.Blobs(*parts, image.shape), psnr(blobs.render(), image)
        gains.append([decibels - psnr(b.render(), image) for b in (pursuit, pursuit.refit(image))])
        times = format_seconds(ours), format_seconds(theirs), f"{theirs / ours:.1f}x"
        print_row(name, *(f"{x:.2f}" for x in (decibels, *gains[-1])), *times)
    print_row("mean (goal 0.8)", "", *(f"{x:.2f}" for x in np.mean(gains, axis=0)), "", "", "")


def cosine_psnr(image, count):
    """Keeps the largest coefficients of the cosine transforms of 8x8 blocks."""
    blocks = image.reshape(len(image) // 8, 8, -1, 8)
    sizes = np.sort(np.abs(dctn(blocks, axes=(1, 3), norm="ortho")), axis=None)
    return psnr(np.r_[sizes[:-count], np.zeros(count)], 0)


def print_rate_and_distortion():
    print_header("sigma", "epsilon", "C", "Support", "dB", "Refitted", "select_blobs", "Cosines")
    image = data.camera()[64:320, 128:384].astype(float)
    for sigma, epsilon, C in (
        (2, 8, 0.5),
        (2, 32, 0.5),
        (2, 8, 50),
        (2, 16, 50),
        (2, 32, 50),
        (1, 16, 50),
    ):
        blobs = vf.support_blobs(image, sigma, epsilon, C=C)
        count = len(blobs.weights)
        fits = blobs, blobs.refit(image), vf.select_blobs(image, count)
        decibels = *(psnr(fit.render(), image) for fit in fits), cosine_psnr(image, count)
        print_row(
            *map(str, (sigma, epsilon, C)), f"{blobs.support:.1%}", *(f"{x:.1f}" for x in decibels)
        )
    for share in 0.05, 0.01:
        count = int(share * image.size)
        decibels = psnr(vf.select_blobs(image, count).render(), image), cosine_psnr(image, count)
        print_row("", "", "", f"{share:.1%}", "", "", *(f"{x:.1f}" for x in decibels))


def main(options):
    print_against_pursuit()
    print()
    print_rate_and_distortion()
