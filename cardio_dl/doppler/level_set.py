"""Segmentation by spatial fuzzy c-means and a level set, after Li et al. 2011."""

import cv2
import numpy as np

EPSILON = 1.5  # half-width of the smoothed Dirac function, in pixels
NEIGHBOURHOOD = (5, 5)
CHECK_EVERY = 10  # level-set steps between tests of the stopping rule


def segment(image: np.ndarray, region: np.ndarray | None = None, clusters: int = 2) -> np.ndarray:
    """The brightest cluster of a uint8 (height, width) image, as a boolean mask within `region`.

    The mask is empty when the region holds a single grey level.
    """
    region = np.ones(image.shape, bool) if region is None else region
    if not region.any() or np.ptp(image[region]) == 0:
        return np.zeros(image.shape, bool)
    membership = fuzzy_memberships(image, region, clusters)[-1]
    return evolve(image, membership) & region


def fuzzy_memberships(image: np.ndarray, region: np.ndarray, clusters: int) -> np.ndarray:
    """Spatial fuzzy c-means with fuzziness 2: (clusters, height, width), darkest first.

    With centres v and h_k the sum of u_k over a pixel's 5x5 neighbourhood, each round sets

        u_k ~ 1 / (x - v_k)^2        u'_k ~ u_k h_k        v_k = sum(u'_k^2 x) / sum(u'_k^2)

    until no centre moves by 0.1 grey level. Memberships are 0 outside `region`.
    """
    grey = image.astype(np.float32).ravel()
    low, high = image[region].min(), image[region].max()
    centres = np.linspace(float(low), float(high), 2 * clusters + 1)[1::2]
    for _ in range(50):
        # u depends on the grey level alone, so it is a table of 256 entries.
        tables = 1 / ((np.arange(256) - centres[:, None]) ** 2 + 1e-6)
        plain = (tables / tables.sum(0)).astype(np.float32)[:, image] * region
        spatial = np.stack([u * cv2.blur(u, NEIGHBOURHOOD) for u in plain])
        spatial /= spatial.sum(0) + 1e-12
        weights = spatial.reshape(clusters, -1) ** 2
        previous, centres = centres, weights @ grey / (weights.sum(1) + 1e-12)
        if np.abs(centres - previous).max() < 0.1:
            break
    return spatial[np.argsort(centres)]


def evolve(image: np.ndarray, membership: np.ndarray, max_steps: int = 200) -> np.ndarray:
    """Refine the region where `membership` R passes 0.5. With phi negative inside,

        dphi/dt = mu (lap phi - div n) + delta(phi) (lambda div(g n) + g (1 - 2R))

    where n is phi's unit gradient, g = 1 / (1 + |grad(G * image)|^2) slows the front at edges,
    mu is the starting region's perimeter over its area, and lambda = 1 / mu. It stops when ten
    steps change under 0.5% of the region.
    """
    inside = membership > 0.5
    perimeter = np.count_nonzero(inside > cv2.erode(inside.view(np.uint8), None))
    if not perimeter:
        return inside
    mu = perimeter / np.count_nonzero(inside)
    # Explicit steps are stable while both diffusion terms stay under 1/4.
    step = min(0.2 / mu, 2 * mu)
    dx, dy = _gradient(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.5))
    slope = dx * dx + dy * dy
    # In units of the mean slope, so that the image's gain does not set the front's speed.
    edge = 1 / (1 + slope / (slope.mean() + 1e-6))
    balloon = edge * (1 - 2 * membership)
    phi = np.where(inside, -2 * EPSILON, 2 * EPSILON).astype(np.float32)
    for _ in range(max_steps // CHECK_EVERY):
        for _ in range(CHECK_EVERY):
            dx, dy = _gradient(phi)
            # cv2.magnitude rounds by where an array lies in memory, so runs would differ.
            norm = np.sqrt(dx * dx + dy * dy) + 1e-6
            dx, dy = dx / norm, dy / norm
            regulariser = cv2.Laplacian(phi, -1) - _divergence(dx, dy)
            dirac = (1 + np.cos(np.pi / EPSILON * phi.clip(-EPSILON, EPSILON))) / (2 * EPSILON)
            force = _divergence(edge * dx, edge * dy) / mu + balloon
            phi += step * (mu * regulariser + dirac * force)
        previous, inside = inside, phi < 0
        if np.count_nonzero(previous != inside) <= 0.005 * np.count_nonzero(inside):
            break
    return inside


def _difference(field: np.ndarray, x: int, y: int) -> np.ndarray:
    return cv2.Sobel(field, -1, x, y, ksize=1, scale=0.5)


def _gradient(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _difference(field, 1, 0), _difference(field, 0, 1)


def _divergence(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _difference(x, 1, 0) + _difference(y, 0, 1)
