import pytest
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future, Task

from follower_ros.nodes.calls import raising
from support.graph import Graph


def test_an_error_after_an_await_leaves_spin_also_where_rclpy_drops_it(tmp_path):
    awaited = Future()

    async def callback():
        await awaited
        raise KeyError("after the await")

    with Graph(tmp_path) as graph:
        node = Node("waiter", context=graph.context)
        executor = SingleThreadedExecutor(context=graph.context)
        executor.add_node(node)
        # As from rclpy 7.1.9: the future resumes the task, and no executor looks at its end.
        task = Task(raising(node, callback))
        task()
        awaited.set_result(None)
        task()
        assert isinstance(task.exception(), KeyError)
        with pytest.raises(KeyError, match="after the await"):
            for _ in range(10):
                executor.spin_once(1)
        node.destroy_node()
