"""Drawn things on a plain wall, which any backbone tells apart."""

import cv2
import numpy as np

from follower_ros.core.encounter import Box

WIDTH, HEIGHT = 320, 240
MIDDLE = Box(100, 60, 120, 120)


def scene(**boxes):
    """scene(ball=Box(...), board=Box(...))"""
    image = np.full((HEIGHT, WIDTH, 3), (190, 185, 175), np.uint8)
    for thing, (x, y, width, height) in boxes.items():
        part = image[y : y + height, x : x + width]
        part[:] = cv2.resize(_drawing(thing), (width, height), interpolation=cv2.INTER_AREA)
    return image


def moving(thing, frames=5):
    return [scene(**{thing: MIDDLE._replace(x=90 + 8 * (n % 5))}) for n in range(frames)]


def _drawing(thing):
    image = np.full((120, 120, 3), (190, 185, 175), np.uint8)
    if thing == "ball":
        for radius in range(56, 0, -4):
            cv2.circle(image, (60, 60), radius, (255 - 2 * radius, 30, 30), cv2.FILLED)
    elif thing == "board":
        squares = np.indices((8, 8)).sum(axis=0) % 2
        image[:] = np.where(squares.repeat(15, 0).repeat(15, 1)[..., None], (20, 40, 160), 250)
    else:
        assert thing == "plant"
        for tip in range(0, 121, 20):
            cv2.line(image, (60, 95), (tip, abs(tip - 60) // 2), (20, 140, 40), 7)
        cv2.rectangle(image, (40, 88), (80, 119), (130, 70, 30), cv2.FILLED)
    return image
