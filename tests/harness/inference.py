"""Export a converted module and run it under Paddle Inference. Copied beside the cases; used on Paddle only."""

import os
import tempfile


def run_exported(module, inputs, onednn):
    import paddle
    from paddle import inference

    specs = [paddle.static.InputSpec([None, *list(tensor.shape)[1:]], tensor.dtype) for tensor in inputs]
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(module, f"{folder}/model", input_spec=specs)
        has_weights = any(name.endswith(".pdiparams") for name in os.listdir(folder))
        config = inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams" if has_weights else "")
        config.disable_glog_info()
        if not onednn:
            config.disable_mkldnn()
        predictor = inference.create_predictor(config)
        for name, tensor in zip(predictor.get_input_names(), inputs):
            predictor.get_input_handle(name).copy_from_cpu(tensor.detach().numpy().copy())
        predictor.run()
        outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
    return [paddle.to_tensor(output) for output in outputs]
