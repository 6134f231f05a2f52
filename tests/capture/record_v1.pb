
ø
stepBÝBê{"version":1,"outputs":["while"],"padded":true,"whole_step":true,"failures":[["ValueError","shape varies",["while",null],["d\u00e9code.py",14,"out = tf.concat([out, token], axis=1)"],null,["out","(8, 1)","(8, 2)",["concat","body"]]]]}B

whileWhileBÓ{"sites":[[["d\u00e9code.py",14,"out = tf.concat([out, token], axis=1)"],null,null],[["d\u00e9code.py",14,"out = tf.concat([out, token], axis=1)"],["keras/src/layers/rnn/rnn.py",3,null],["model/lstm","LSTM",{"units":"8"}]]],"functions":{"":{"while":[0,null,[[2,"out"]]]},"body":{"concat":1},"body_grad":{"Slice":[0,["concat","body"],[]]}}}J


tpu_compat 