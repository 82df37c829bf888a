"""A photograph cut into blocks of 4x4 pixels, each replaced by the number of its nearest prototype."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from kohonet import VectorQuantizer

photo = load_sample_image("china.jpg")[80:400, 40:360]  # by danielbuechele, CC BY 2.0
blocks = photo.reshape(80, 4, 80, 4, 3).swapaxes(1, 2).reshape(-1, 48)

figure, panels = plt.subplots(1, 3, figsize=(9, 3.5), layout="constrained")
panels[0].imshow(photo)
panels[0].set(title="original\n24 bits a pixel", xticks=[], yticks=[])
psnr = {}
for axes, n_units in zip(panels[1:], [256, 16], strict=True):
    codec = VectorQuantizer(n_units, random_state=0).fit(blocks)
    decoded = codec.decode(codec.encode(blocks)).round().astype(np.uint8)
    bits = (codec.bits_per_vector() * len(blocks) + 8 * codec.prototypes_.size) / 320**2  # with the codebook
    psnr[n_units] = 10 * np.log10(255**2 / (codec.distortion(blocks) / 48))
    print(f"{n_units} units: {bits:.2f} bits a pixel, PSNR {psnr[n_units]:.1f} dB")
    axes.imshow(decoded.reshape(80, 80, 4, 4, 3).swapaxes(1, 2).reshape(photo.shape))
    axes.set(title=f"{n_units} units\n{bits:.2f} bits a pixel, {psnr[n_units]:.1f} dB", xticks=[], yticks=[])
figure.savefig("image_compression.png")
