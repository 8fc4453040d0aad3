train: images/train
val: images/val
names: [cone, cube]
