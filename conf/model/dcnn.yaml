# An ImageNet classifier from timm. On a phantom, a short recipe that downloads nothing.
network: cardio_dl.training.timm_classifier.TimmClassifier
# The baselines: resnet50, densenet121, inception_v3, inception_resnet_v2, legacy_xception.
name: ${simulated_or:resnet18,resnet50}
pretrained: ${simulated_or:false,true}
recipe:
  epochs: ${simulated_or:4,10}
  pictures: ${simulated_or:200,2000}
  size: ${simulated_or:96,224}
  batch_size: 16
  learning_rate: ${simulated_or:1e-3,1e-4}
  weight_decay: 0.0
  one_cycle: ${simulated_or:true,false}
  augment: true
  validation: 0.15
  workers: 0
