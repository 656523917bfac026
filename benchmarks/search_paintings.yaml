# Rough paintings of Corel's ten subjects, drawn by a language model from its idea of each subject,
# in the scribble pad's colours. A stroke is `tool colour numbers`, in percent of the pad:
#   fill; band TOP BOTTOM; box LEFT TOP RIGHT BOTTOM; oval X Y HALF_WIDTH HALF_HEIGHT;
#   shape X Y X Y ...; line WIDTH X Y X Y ...; dabs WIDTH X Y X Y ...
# Settings may be chosen on `design`, and never on `held out`.
design:
  africa:
    - fill tan; oval dark-brown 50 30 11 17; box red 32 48 68 100; line dark-brown 7 30 52 22 85; line dark-brown 7 70 52 78 85
    - fill olive; oval brown 50 48 22 38; dabs black 5 42 42 58 42; line white 3 36 55 44 56; line white 3 56 56 64 55; line red 6 30 20 50 12 70 20
    - band sky-blue 0 30; band tan 30 100; line dark-brown 8 30 35 30 88; line dark-brown 8 62 35 62 88; dabs dark-brown 11 30 27 62 27; box orange 23 52 37 72; box red 55 50 69 72
    - fill dark-green; oval brown 45 30 12 18; oval brown 45 85 24 38; line yellow 4 33 52 45 62 57 52; line red 4 30 60 45 72 60 60
  beach:
    - band sky-blue 0 40; band blue 40 62; band tan 62 100
    - band sky-blue 0 35; band turquoise 35 60; band yellow 60 100; dabs yellow 14 82 14
    - band sky-blue 0 45; band slate-blue 45 65; band tan 65 100; line brown 4 20 85 24 30; line green 6 8 32 24 24 40 32; line white 3 35 64 100 66
    - band blue 0 50; band teal 50 60; band tan 60 100; oval red 65 58 12 6; line black 1 65 60 65 82; dabs brown 5 35 75 42 78
  buildings:
    - band sky-blue 0 80; band green 80 100; box tan 18 35 82 82; shape tan 14 36 50 15 86 36; line dark-brown 4 30 44 30 78; line dark-brown 4 44 44 44 78; line dark-brown 4 57 44 57 78; line dark-brown 4 70 44 70 78
    - band sky-blue 0 85; band dark-grey 85 100; box light-grey 15 25 85 88; dabs black 8 28 42 50 42 72 42 28 64 72 64; box dark-brown 44 60 56 88
    - fill blue; box tan 10 50 90 100; box tan 38 18 62 52; oval brown 50 18 12 12; dabs dark-brown 7 22 70 40 70 60 70 78 70
    - box brown 20 35 80 90; shape dark-red 15 36 50 10 85 36; dabs black 9 34 52 66 52; box black 44 65 56 90
  buses:
    - band sky-blue 0 25; band dark-grey 25 100; box red 10 22 90 75; box black 15 30 85 45; dabs black 13 28 78 72 78
    - box yellow 8 30 92 72; dabs sky-blue 10 20 44 36 44 52 44 68 44 83 44; dabs black 13 26 75 74 75
    - fill light-grey; band dark-grey 72 100; box red 18 10 82 80; line black 8 24 26 76 26; line black 8 24 52 76 52; dabs black 12 32 82 68 82
    - band green 0 45; band dark-grey 45 100; box white 10 28 88 74; line blue 6 12 62 86 62; line black 9 16 42 82 42; dabs black 11 26 78 72 78
  dinosaurs:
    - oval green 48 55 20 15; line green 7 62 48 74 22 82 20; line green 5 30 56 8 68; line green 6 40 62 40 84; line green 6 57 62 57 84
    - fill white; oval brown 50 50 16 17; line brown 9 58 42 68 24 80 26; line brown 6 38 56 10 74; line brown 6 48 60 44 86; line brown 6 56 60 60 86
    - fill light-grey; oval olive 50 55 25 16; oval olive 80 58 9 8; line olive 5 28 56 6 50; line olive 6 38 65 38 82; line olive 6 62 65 62 82; dabs orange 6 36 40 48 36 60 39
    - oval dark-grey 52 52 22 13; line dark-grey 6 34 48 20 22 13 24; line dark-grey 4 72 54 95 62; line dark-grey 6 42 60 41 80; line dark-grey 6 62 60 64 80; line tan 5 25 84 80 84
  elephants:
    - band sky-blue 0 45; band olive 45 100; oval dark-grey 48 50 24 20; oval dark-grey 72 42 11 14; line dark-grey 6 80 46 85 76; line dark-grey 9 34 60 34 86; line dark-grey 9 60 60 60 86
    - band sky-blue 0 35; band tan 35 100; oval dark-grey 52 52 25 22; oval dark-grey 26 45 12 16; line dark-grey 6 18 50 14 80; line dark-grey 10 42 65 42 88; line dark-grey 10 68 65 68 88; line white 2 22 58 12 62
    - fill green; oval light-grey 50 48 26 22; oval light-grey 76 40 12 15; line light-grey 6 85 45 88 75; line light-grey 10 35 60 35 86; line light-grey 10 62 60 62 86
    - oval dark-grey 46 48 27 23; oval dark-grey 74 38 13 16; line dark-grey 7 84 42 88 76; line dark-grey 11 30 60 30 86; line dark-grey 11 60 60 60 86; band light-green 88 100
  flowers:
    - fill dark-green; dabs red 26 50 28 66 44 60 66 40 66 34 44; dabs yellow 14 50 50
    - fill green; oval pink 50 48 28 36; dabs magenta 14 50 48
    - fill black; oval yellow 50 45 27 33; dabs orange 16 50 45; line green 4 50 80 52 100
    - line green 4 50 50 50 98; dabs magenta 20 50 18 63 32 58 52 42 52 37 32; dabs yellow 13 50 37; oval green 60 78 9 5
    - fill green; oval orange 48 50 22 29
  food:
    - fill dark-brown; oval white 50 52 40 42; oval brown 40 50 15 14; dabs green 12 62 38 68 50; dabs red 9 56 68 46 72; dabs yellow 10 50 30
    - fill red; oval white 35 55 27 33; oval orange 35 55 18 22; oval tan 78 35 14 14; dabs green 12 78 75 70 80
    - fill black; oval tan 50 52 40 42; oval orange 50 52 34 35; dabs red 9 38 38 60 35 48 56 66 60 34 64; dabs green 5 50 40 56 72 28 50
    - fill brown; dabs red 18 22 35 35 62; dabs yellow 18 50 30 76 66; dabs green 18 72 32 54 70; dabs orange 15 44 48; dabs purple 12 18 78
  horses:
    - fill green; oval brown 48 50 20 13; line brown 8 62 45 72 26 80 34; line brown 4 34 56 33 82; line brown 4 41 58 42 82; line brown 4 56 58 55 82; line brown 4 63 56 65 82; line black 3 28 46 21 64
    - band dark-green 0 35; band light-green 35 100; oval dark-red 40 52 18 12; line dark-red 7 27 46 19 30 12 38; line dark-red 4 30 58 29 82; line dark-red 4 52 58 53 82; oval brown 75 62 10 8; line brown 3 69 66 69 84; line brown 3 81 66 82 84
    - fill green; oval white 50 48 20 13; line white 8 36 44 27 25 19 33; line white 4 37 55 36 80; line white 4 63 55 65 80; line white 3 70 44 78 62
    - band sky-blue 0 25; band green 25 100; oval brown 50 55 21 13; line brown 8 65 50 74 32 83 40; line brown 5 36 62 35 86; line brown 5 62 62 63 86
  mountains:
    - fill sky-blue; shape dark-grey 0 100 0 75 32 22 52 55 70 30 100 75 100 100; shape white 22 39 32 22 43 40; shape white 62 41 70 30 78 42
    - fill blue; shape white 0 80 45 18 100 80; band dark-green 78 100
    - band sky-blue 0 70; shape slate-blue 0 70 25 28 45 52 68 20 100 70; shape white 58 34 68 20 77 35; band blue 70 100
    - shape dark-grey 5 90 40 18 60 58 72 40 96 90; band sky-blue 0 15; shape white 33 33 40 18 47 33
held out:
  africa:
    - fill brown; oval dark-brown 48 42 18 30; dabs white 4 41 38 55 38; line yellow 5 32 74 48 84 64 74; box blue 22 86 76 100
    - band green 0 40; band tan 40 100; dabs dark-brown 12 25 30 50 26 74 32; box red 18 38 32 74; box red 43 34 57 74; box orange 67 40 81 74; line dark-brown 5 25 74 25 92; line dark-brown 5 50 74 50 92; line dark-brown 5 74 74 74 92
    - fill light-grey; oval dark-brown 55 28 10 15; oval dark-brown 55 75 19 33; line white 3 44 48 55 56 66 48; box red 36 80 74 100; line brown 2 25 8 27 100; line yellow 4 46 16 64 16
  beach:
    - band sky-blue 0 30; band blue 30 52; line white 4 0 54 50 52 100 56; band tan 56 100; dabs red 6 30 76; dabs dark-brown 5 60 72
    - band sky-blue 0 48; oval white 30 18 15 7; band turquoise 48 100; shape tan 0 58 45 66 100 92 100 100 0 100
    - band slate-blue 0 42; band blue 42 58; band tan 58 100; line dark-brown 3 82 80 78 25; dabs dark-green 14 70 24 86 22 78 15
  buildings:
    - fill sky-blue; band tan 84 100; box light-grey 12 22 88 32; line light-grey 7 18 32 18 84; line light-grey 7 39 32 39 84; line light-grey 7 61 32 61 84; line light-grey 7 82 32 82 84
    - band sky-blue 0 78; band light-grey 78 100; box brown 8 42 70 82; box brown 68 12 86 82; dabs black 6 18 56 32 56 46 56 60 56 77 28; oval black 40 76 5 10
    - fill slate-blue; band olive 85 100; oval tan 50 58 42 32; box tan 8 58 92 88; dabs dark-brown 8 22 52 40 48 60 48 78 52 20 74 40 74 60 74 80 74
  buses:
    - band light-grey 0 65; band dark-grey 65 100; box blue 6 26 94 74; dabs white 11 18 41 34 41 50 41 66 41 82 41; dabs black 14 24 77 76 77
    - box red 14 14 86 78; box sky-blue 19 21 81 34; box sky-blue 19 46 81 58; dabs black 14 30 80 70 80; line dark-grey 6 0 92 100 92
    - band sky-blue 0 35; band light-grey 35 100; shape orange 12 30 60 20 88 28 88 74 60 82 12 70; shape black 16 35 58 27 58 48 16 49; box black 64 30 85 52; dabs black 10 24 73 52 82
  dinosaurs:
    - oval dark-green 50 52 19 14; line dark-green 10 38 46 28 28 16 30; line dark-green 6 66 54 80 60 94 52; line dark-green 7 46 62 42 85; line dark-green 7 56 62 60 85
    - oval orange 48 56 24 15; line orange 6 66 50 80 18 88 20; line orange 4 26 58 5 72; line orange 6 36 66 35 84; line orange 6 60 66 61 84; dabs brown 4 40 50 50 48 58 54
    - fill light-grey; oval brown 52 54 24 17; oval brown 22 56 11 11; line tan 2 18 48 8 36; line brown 5 74 56 94 66; line brown 7 40 66 39 84; line brown 7 64 66 65 84
  elephants:
    - band light-grey 0 30; band olive 30 100; oval dark-grey 50 38 13 18; oval dark-grey 32 38 10 18; oval dark-grey 68 38 10 18; line dark-grey 6 50 50 50 80; line dark-grey 9 40 55 40 90; line dark-grey 9 60 55 60 90; line white 2 45 54 42 66
    - band sky-blue 0 50; band light-green 50 100; oval dark-grey 55 55 22 19; oval dark-grey 32 48 11 14; line dark-grey 5 24 52 19 72 23 80; line dark-grey 8 45 66 45 88; line dark-grey 8 68 66 68 88; dabs dark-green 14 90 44
    - band dark-green 0 35; band tan 35 100; oval dark-brown 42 52 24 21; oval dark-brown 66 44 11 15; line dark-brown 6 75 48 79 80; line dark-brown 9 28 64 28 88; line dark-brown 9 54 64 54 88; line white 2 72 56 82 60
  flowers:
    - fill dark-green; oval red 52 48 30 37; line dark-red 3 42 40 56 34 62 52 48 60
    - fill green; dabs white 20 50 22 68 36 68 62 50 76 32 62 32 36; dabs yellow 22 50 49
    - fill black; dabs pink 28 40 34 62 36 64 62 40 64; dabs yellow 10 51 49; oval green 14 85 14 9; oval green 88 82 11 9
  food:
    - fill blue; oval white 50 50 42 44; oval yellow 38 42 14 15; oval dark-red 60 58 16 14; dabs green 10 36 68 62 30 44 74
    - fill tan; oval brown 50 60 38 30; dabs red 14 34 48 62 62; dabs orange 14 50 42 38 68; dabs light-green 14 68 46; line yellow 6 44 56 58 52 74 60
    - fill dark-red; oval white 28 34 20 24; oval white 68 64 26 30; oval green 28 34 13 15; oval tan 68 64 18 20; dabs red 7 62 60 74 68; box yellow 72 6 84 28
  horses:
    - fill light-green; band dark-green 0 22; oval brown 52 48 22 14; line brown 8 36 46 24 62 20 74; line brown 4 40 56 40 84; line brown 4 66 56 68 84; line dark-brown 3 74 42 82 62
    - fill green; oval dark-brown 36 46 17 12; line dark-brown 7 48 40 56 24 63 30; line dark-brown 4 25 52 24 76; line dark-brown 4 46 52 47 76; oval orange 72 60 11 8; line orange 5 80 56 86 44; line orange 3 65 64 64 84; line orange 3 79 64 80 84
    - fill olive; oval dark-red 50 50 23 14; line dark-red 9 66 44 76 24 86 33; line dark-red 4 33 58 26 82; line dark-red 4 42 60 43 84; line dark-red 4 64 58 72 80; dabs yellow 3 12 88 55 92 88 86
  mountains:
    - fill sky-blue; shape light-grey 0 85 20 40 36 58 58 16 82 56 100 44 100 100 0 100; shape white 48 35 58 16 70 36; band green 86 100
    - fill blue; shape dark-grey 0 100 0 60 50 20 100 66 100 100; shape white 30 36 50 20 72 40 58 52 46 42 36 54
    - band sky-blue 0 100; oval white 78 16 14 6; shape navy 0 72 28 30 54 62 76 38 100 70 100 100 0 100; line white 6 20 42 28 32 37 42; band white 82 100
