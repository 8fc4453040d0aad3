"""globox_convert.py FOLDER: turns the VOC files in FOLDER into YOLO files in ./labels."""

import sys

from globox import AnnotationSet


def main() -> None:
    annotations = AnnotationSet.from_pascal_voc(sys.argv[1])
    names = sorted({box.label for box in annotations.all_boxes})
    annotations.save_yolo_v5("labels", label_to_id={name: i for i, name in enumerate(names)})


if __name__ == "__main__":
    main()
