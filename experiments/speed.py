"""Either method beside its PyTorch baseline, each as a fresh process that imports, loads, compiles and fits."""

import argparse
from statistics import geometric_mean

import published
from measure import print_header, print_row, run_script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True, nargs="+", choices=published.SCORES)
    parser.add_argument("--paper", action="store_true", help="time mvjax at the published settings too")
    parser.add_argument("--device", default="cpu", help="of the baseline, such as cuda; JAX takes a GPU if it has one")
    parser.add_argument("--baseline-epochs", type=int, help="run only so many, and add the rest at their median time")
    args = parser.parse_args()

    print_header("Data", "Settings", "PyTorch, s", "mvjax, s", "Speed-up", "Peak GB", "ACC", "NMI", "ARI", "F1")
    speed_ups = []
    for name in args.dataset:
        method = "lgmgc" if name in published.GRAPH_SETS else "vmccd"
        epochs = published.EPOCHS.get(name, 200)
        run = args.baseline_epochs or epochs
        torch = run_script(f"baselines/{method}_torch.py", "--dataset", name, "--epochs", run, "--device", args.device)
        baseline = torch["process_seconds"] + (epochs - run) * torch["epoch_seconds"]
        for flags in [[], ["--paper"]][: 1 + args.paper]:
            ours = run_script(f"{method}.py", "--dataset", name, "--json", *flags)
            seconds, scores = ours["process_seconds"], [ours[score] for score in ("acc", "nmi", "ari", "f1")]
            settings = "paper" if flags else "default"
            print_row(name, settings, baseline, seconds, baseline / seconds, f"{ours['peak_gb']:.2f}", *scores)
            speed_ups += [] if flags else [baseline / seconds]
    print(f"\nGeometric mean of the default's speed-up: {geometric_mean(speed_ups):.0f}x")


if __name__ == "__main__":
    main()
