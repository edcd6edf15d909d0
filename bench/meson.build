executable('gen_pair', 'gen_pair.c')
