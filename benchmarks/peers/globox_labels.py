"""globox_labels.py yolo|coco|stats FOLDER: converts or counts the VOC files in FOLDER."""

import sys

from globox import AnnotationSet


def main() -> None:
    job, folder = sys.argv[1:]
    annotations = AnnotationSet.from_pascal_voc(folder)
    if job == "yolo":
        names = sorted({box.label for box in annotations.all_boxes})
        annotations.save_yolo_v5("labels", label_to_id={name: i for i, name in enumerate(names)})
    elif job == "coco":
        annotations.save_coco("instances.json", auto_ids=True)
    else:
        annotations.show_stats()


if __name__ == "__main__":
    main()
