# On real data, the recipe of Nguyen et al. On the phantom, a short one that downloads nothing.
network: cardio_dl.echo.anatomy.encoder_decoder.EncoderDecoder
decoder: unet      # unet, unetplusplus, linknet, pan, deeplabv3
encoder: resnet18  # resnet18, vgg11, densenet121, efficientnet-b0, inceptionv4
pretrained: ${simulated_or:false,true}
recipe:
  epochs: ${simulated_or:3,50}
  size: ${simulated_or:128,224}
  batch_size: 8
  learning_rate: ${simulated_or:3e-3,1e-4}
  weight_decay: 0.0
  dice_weight: ${simulated_or:1.0,0.0}
  one_cycle: ${simulated_or:true,false}
  augment: false
  zoom: false
  validation: 0.15
  workers: 0
