executable('gen_pair', 'gen_pair.c')
executable('throttle', 'throttle.c')
