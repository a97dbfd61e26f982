# @package _global_
# With -m, five decoders by five encoders. Name model.decoder or model.encoder to narrow it.
defaults:
  - seg_unet_resnet18

hydra:
  sweeper:
    params:
      model.decoder: unet,unetplusplus,linknet,pan,deeplabv3
      model.encoder: resnet18,vgg11,densenet121,efficientnet-b0,inceptionv4
