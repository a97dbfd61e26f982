# The words of the methods paragraph. `[@KEY]` cites one of the works.
methods:
  # By a dataset's name, or a pipeline's kind.
  describes:
    table: our own cohort
    folders: our own cohort
    phantom: a phantom of the left ventricle
    hmcqu: the HMC-QU dataset [@hmcqu]
    hmcqu_features: the published motion features of the HMC-QU dataset [@degerli]
    camus: the CAMUS dataset [@camus]
    ptbxl: the PTB-XL dataset [@ptbxl]
    ecg_sheets: a cohort of 12-lead ECGs
    doppler: a cohort of colour Doppler clips

    finder: a network that recognises the view and locates the heart
    segmenter: a network that outlines the left ventricle
    active_polynomials: wall motion measured by Active Polynomials [@degerli]
    published_features: the motion features of Degerli et al. [@degerli]
    displacement: the displacement of each wall segment over one beat [@nguyen]
    ensemble: an ensemble of several segmenters' wall displacements [@nguyen]
    tracking: wall motion measured by tracking the tissue through each beat
    dcnn: a convolutional network that classifies three frames of a beat [@degerli]
    mi_detector: a classifier of myocardial infarction
    mi_segments: a classifier of myocardial infarction from regional and global wall motion
    regurgitation_dcnn: a convolutional network that classifies colour Doppler key frames
    regurgitation_jet: a classifier of the colour jet's place, direction and timing
    regurgitation_texture: a classifier of the key frames' grey texture [@wahlang]
    ecg_diagnosis: a network that classifies the ECG's traces
    ecg_traces: a classifier of the ECG's rhythm and each lead's typical beat
    ecg_siamese: a Siamese network that compares the ECG's picture with examples [@gadag]

  works:
    bland: >-
      Bland JM, Altman DG. Statistical methods for assessing agreement between two methods of
      clinical measurement. Lancet. 1986;327(8476):307-310.
    brier: >-
      Brier GW. Verification of forecasts expressed in terms of probability. Mon Weather Rev.
      1950;78(1):1-3.
    camus: >-
      Leclerc S, Smistad E, Pedrosa J, et al. Deep learning for segmentation using an open
      large-scale dataset in 2D echocardiography. IEEE Trans Med Imaging. 2019;38(9):2198-2210.
    degerli: >-
      Degerli A, Kiranyaz S, Hamid T, Mazhar R, Gabbouj M. Early myocardial infarction detection
      over multi-view echocardiography. Biomed Signal Process Control. 2024;87:105448.
    efron: >-
      Efron B, Tibshirani RJ. An Introduction to the Bootstrap. New York: Chapman & Hall; 1993.
    gadag: >-
      Gadag et al. Improving myocardial infarction diagnosis with Siamese network-based ECG
      analysis. PLoS ONE. 2025;20(1).
    hmcqu: >-
      Degerli A, Zabihi M, Kiranyaz S, et al. Early detection of myocardial infarction in
      low-quality echocardiography. IEEE Access. 2021;9:34442-34453.
    nguyen: >-
      Nguyen et al. Ensemble learning of myocardial displacements for myocardial infarction
      detection in echocardiography. Front Cardiovasc Med. 2023;10.
    ptbxl: >-
      Wagner P, Strodthoff N, Bousseljot RD, et al. PTB-XL, a large publicly available
      electrocardiography dataset. Sci Data. 2020;7:154.
    pytorch: >-
      Paszke A, Gross S, Massa F, et al. PyTorch: an imperative style, high-performance deep
      learning library. Adv Neural Inf Process Syst. 2019;32.
    sklearn: >-
      Pedregosa F, Varoquaux G, Gramfort A, et al. Scikit-learn: machine learning in Python.
      J Mach Learn Res. 2011;12:2825-2830.
    vickers: >-
      Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction
      models. Med Decis Making. 2006;26(6):565-574.
    wahlang: >-
      Wahlang et al. Classification of valvular regurgitation using echocardiography. Appl Sci.
      2022.
